//! The values of ops. Operands come from inputs, so that each back end computes them and nothing is folded.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use serde_json::json;

use crate::*;

/// Each row is an op with its arguments, which may name inputs, and its result.
fn expect_rows(inputs: Json, rows: &[(&str, &[f64])]) {
    let nodes: String = rows.iter().enumerate().map(|(place, (op, _))| format!("n{place} {op}\n")).collect();
    let mut items = Vec::new();
    let mut flatten = String::new();
    for (place, part) in
        rows.iter().enumerate().flat_map(|(place, (_, wanted))| (0..wanted.len()).map(move |part| (place, part)))
    {
        let is_scalar = rows[place].1.len() == 1;
        flatten += &if is_scalar {
            format!("p{place}_0 float val=n{place}\n")
        } else {
            format!("p{place}_{part} vec_get_element vec=n{place} index={part}\n")
        };
        items.push(format!("p{place}_{part}"));
    }
    let main =
        format!("{nodes}{flatten}all array_construct type=float values={}; done func_return val=all", json!(items));
    let input = |(id, value): (&String, &Json)| {
        let length = value
            .as_array()
            .map_or(String::new(), |items| if items.len() == 9 { "3x3".into() } else { items.len().to_string() });
        json!({"id": id, "type": format!("{}{length}", if id.starts_with('i') { "int" } else { "float" }), "default": value})
    };
    let document = with(document(&main, &[], &[]), "inputs", inputs.as_object().unwrap().iter().map(input).collect());
    expect_result(&document, &rows.iter().flat_map(|row| row.1).copied().collect::<Vec<_>>(), 3e-4);
}

#[test]
fn elementary_functions_match_the_standard_library() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function, &[f64; 4]); 13] = [
        ("sin", f64::sin, &[-7.0, 0.3, 2.0, 40.5]),
        ("cos", f64::cos, &[-7.0, 0.0, 3.5, 40.5]),
        ("tan", f64::tan, &[-1.2, 0.0, 0.7, 4.0]),
        ("asin", f64::asin, &[-1.0, -0.3, 0.6, 1.0]),
        ("acos", f64::acos, &[-1.0, -0.3, 0.6, 1.0]),
        ("atan", f64::atan, &[-30.0, -0.5, 0.2, 1.5]),
        ("sinh", f64::sinh, &[-3.0, 0.01, 0.5, 9.0]),
        ("cosh", f64::cosh, &[-3.0, 0.0, 0.5, 9.0]),
        ("tanh", f64::tanh, &[-100.0, 0.01, 0.5, 100.0]),
        ("exp", f64::exp, &[-200.0, 0.0, 1.0, 80.0]),
        ("log", f64::ln, &[1e-30, 0.5, 1.0, 1e20]),
        ("round", f64::round_ties_even, &[-1.5, 0.5, 2.5, 2.6]),
        ("fract", |x| x - x.floor(), &[-1.2, 0.0, 2.75, 9.0]),
    ];
    let rows = functions.map(|(name, function, operands)| (format!("math_{name} val=x{name}"), operands.map(function)));
    let inputs = functions.iter().map(|(name, _, operands)| (format!("x{name}"), json!(operands))).collect();
    expect_rows(inputs, &rows.each_ref().map(|(op, wanted)| (op.as_str(), &wanted[..])));
}

#[test]
fn scalars_and_vectors_follow_the_rules_for_numbers() {
    let inputs = json!({"x": [-7.5, 0.0, 3.0, 1e-40], "y": [2.0, -1.0, -0.5, 4.0], "i": [-7, 7], "big": [3e9, 1e10, -2.9, -5e9]});
    expect_rows(
        inputs,
        &[
            ("math_div a=i b=2", &[-3.0, 3.0]),
            ("math_mod a=i.x b=4", &[-3.0]),
            ("math_div a=i.y b=y.x", &[3.5]),
            ("math_mod a=x.x b=2", &[-1.5]),
            ("math_div_scalar val=y scalar=y.x", &[1.0, -0.5, -0.25, 2.0]),
            ("math_pow a=y.xw b=y.zx", &[FRAC_1_SQRT_2, 16.0]),
            ("math_atan2 a=y.xyy b=y.zzx", &[1.815_775, -2.034_444, -0.463_648]),
            ("math_frexp_mantissa val=x.xyz", &[-0.9375, 0.0, 0.75]),
            ("math_frexp_exponent val=x.xyz", &[3.0, 0.0, 2.0]),
            ("math_ldexp val=x.xz exp=y.xy", &[-30.0, 1.5]),
            ("math_sign val=x.xyz", &[-1.0, 0.0, 1.0]),
            ("math_flush_subnormal val=x.zw", &[3.0, 0.0]),
            ("math_ge a=x.xz b=y.xz", &[0.0, 1.0]),
            ("math_is_finite val=x.x", &[1.0]),
            ("math_smoothstep edge0=-1 edge1=1 x=y", &[1.0, 0.0, 0.156_25, 1.0]),
            ("math_mix a=x.xz b=y.xz t=true", &[2.0, -0.5]),
            ("static_cast_int4 val=big", &[-1_294_967_296.0, 1_410_065_408.0, -2.0, -705_032_704.0]),
            ("const_get name=TextureFormat.R16F", &[5.0]),
        ],
    );
}

#[test]
fn matrices_and_quaternions_are_column_major_and_right_handed() {
    let inputs = json!({"m": [2, 0, 0, 1, 1, 0, 3, 4, 5], "v": [1, 2, 3], "zero": [0, 0, 0], "z": [0, 0, 1], "quarter": FRAC_PI_2});
    expect_rows(
        inputs,
        &[
            ("mat_transpose val=m", &[2.0, 1.0, 3.0, 0.0, 1.0, 4.0, 0.0, 0.0, 5.0]),
            ("mat_inverse val=m", &[0.5, 0.0, 0.0, -0.5, 1.0, 0.0, 0.1, -0.8, 0.2]),
            ("mat_mul a=m b=n1", &[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]),
            ("mat_mul a=m b=v", &[13.0, 14.0, 15.0]),
            ("mat_mul a=v b=m", &[2.0, 3.0, 26.0]),
            ("mat_extract mat=m col=v.y row=v.x", &[4.0]),
            ("quat axis=z angle=quarter", &[0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2]),
            ("quat_rotate v=v q=n6", &[-2.0, 1.0, 3.0]),
            ("quat_mul a=n6 b=[1,0,0,0]", &[FRAC_1_SQRT_2, FRAC_1_SQRT_2, 0.0, 0.0]),
            ("quat_slerp a=[0,0,0,-1] b=n6 t=0.5", &[0.0, 0.0, -0.382_683, -0.923_88]),
            ("vec_normalize a=zero", &[0.0; 3]),
            ("float3x3 m01=7", &[0.0, 0.0, 0.0, 7.0, 0.0, 0.0, 0.0, 0.0, 0.0]),
        ],
    );
}

#[test]
fn native_shaders_keep_infinities_and_nans() {
    let main = "in zero:float; less math_sub a=zero b=1; inf math_div a=1 b=zero; x float4 x=zero y=less z=inf w=1
        log math_log val=x; exp math_exp val=log; sin math_sin val=x.zz; all array_construct values=[\"log\",\"exp\",\"sin.xyxy\"]; done func_return val=all";
    let inf = f64::INFINITY;
    let nan = f64::NAN;
    for mut options in backends().into_iter().filter(|options| !matches!(options.backend, Backend::Gpu(_))) {
        options.entry_as_shader = true;
        let found = numbers(&run(&document(main, &[], &[]), &options).result().unwrap());
        assert_close(&found, &[-inf, nan, inf, 0.0, 0.0, nan, inf, 1.0, nan, nan, nan, nan], 1e-6, options);
    }
}

//! The elementary functions of native shaders against the standard library, over their whole domains.

use std::f64::consts::FRAC_PI_2;

use serde_json::json;

use crate::*;

const SAMPLES: usize = 20_000;

/// Signed zeros, subnormals, the neighbours of 1, odd and even whole numbers, and the ends of the range.
fn edges() -> Vec<f32> {
    let small = [0.0, 1e-45, 1e-40, f32::MIN_POSITIVE, 0.5, 1_f32.next_down(), 1.0, 1_f32.next_up()];
    let large = [2.0, 2.5, 3.0, 17.0, 40.0, 8_388_609.0, 16_777_216.0, 3e9, f32::MAX, f32::INFINITY, f32::NAN];
    small.into_iter().chain(large).flat_map(|size| [size, -size]).collect()
}

/// Every pair of edges, and then pairs that `sample` draws.
fn pairs(mut sample: impl FnMut(&mut fastrand::Rng) -> [f32; 2]) -> Vec<[f32; 2]> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut pairs: Vec<_> = edges().into_iter().flat_map(|a| edges().into_iter().map(move |b| [a, b])).collect();
    pairs.extend((0..SAMPLES).map(|_| sample(&mut random)));
    pairs
}

fn any_float(random: &mut fastrand::Rng) -> f32 {
    f32::from_bits(random.u32(..))
}

fn native_backends() -> impl Iterator<Item = Options> {
    backends().into_iter().filter(|options| matches!(options.backend, Backend::Cpu))
}

/// Checks a node of `p.x` and `p.y` at every vector width. `tolerance` gives the error allowed for a right value.
#[track_caller]
fn expect(node: &str, pairs: &[[f32; 2]], function: fn(f64, f64) -> f64, tolerance: fn(f64) -> f64) {
    let code = format!(
        "id builtin_get name=global_invocation_id; p buffer_load buffer=pairs index=id.x; value {node}
        put buffer_store buffer=out index=id.x value=value"
    );
    let main = format!("go cmd_dispatch func=work threads={}", pairs.len());
    let resources = [buffer("pairs", "float2", pairs.len()), buffer("out", "float", pairs.len())];
    let json = document(&main, &[shader("work", &code)], &resources);
    for options in native_backends() {
        let mut program = load(&json, &options);
        program.write_words("pairs", bytemuck::cast_slice(pairs)).unwrap();
        program.run_frame().unwrap();
        for (&[a, b], word) in pairs.iter().zip(program.read_words("out").unwrap()) {
            let found = f32::from_bits(word);
            let wanted = function(a.into(), b.into()) as f32;
            // A subnormal result may round to its neighbour.
            let allowed = tolerance(f64::from(wanted).abs()) + 2e-45;
            let is_close = wanted.is_finite() && (f64::from(found) - f64::from(wanted)).abs() <= allowed;
            let keeps_sign = node != POWER || found.is_sign_negative() == wanted.is_sign_negative();
            assert!(
                (is_close || found == wanted) && keeps_sign || found.is_nan() && wanted.is_nan(),
                "{node} of {a:e}, {b:e} is {found:e}, not {wanted:e}, with {}",
                options.width
            );
        }
    }
}

const POWER: &str = "math_pow a=p.x b=p.y";

#[test]
fn sines_and_tangents_are_right_at_any_magnitude() {
    let angles = pairs(|random| {
        let moderate = (random.f32() - 0.5) * 2_f32.powi(random.i32(0..26));
        let nearest_to_an_axis = (f64::from(random.i32(-9000..9000)) * FRAC_PI_2) as f32;
        [[any_float(random), moderate, nearest_to_an_axis][random.usize(..3)], 0.0]
    });
    // MinGW's own are wrong for huge angles.
    expect("math_sin val=p.x", &angles, |a, _| libm::sin(a), |_| 3e-7);
    expect("math_cos val=p.x", &angles, |a, _| libm::cos(a), |_| 3e-7);
    expect("math_tan val=p.x", &angles, |a, _| libm::tan(a), |size| 2e-6 * size);
}

#[test]
fn exponentials_logarithms_and_angles_are_right_at_their_edges() {
    let any = pairs(|random| [any_float(random), any_float(random)]);
    let moderate = pairs(|random| [random.f32() * 190.0 - 105.0, random.f32() * 200.0 - 100.0]);
    for operands in [any, moderate] {
        expect("math_exp val=p.x", &operands, |a, _| a.exp(), |size| 6e-6 * size);
        expect("math_log val=p.x", &operands, |a, _| a.ln(), |size| 1e-6 * size);
        expect("math_atan2 a=p.x b=p.y", &operands, f64::atan2, |size| 1e-6 * size);
    }
}

#[test]
fn powers_have_the_special_cases_of_c() {
    let operands = pairs(|random| {
        let base = [any_float(random), random.f32() * 8.0 - 4.0][random.usize(..2)];
        let exponent = [f32::from(random.i8(-40..40)), random.f32() * 6.0 - 3.0][random.usize(..2)];
        [base, exponent]
    });
    expect(POWER, &operands, f64::powf, |size| size * (1e-6 + 3e-7 * size.max(1e-45).ln().abs()));
}

#[test]
fn whole_powers_that_a_single_holds_are_exact() {
    let small = (-40_i8..=40).flat_map(|base| (0_i8..=24).map(move |exponent| [base, exponent].map(f32::from)));
    let mut operands: Vec<_> = small.filter(|[base, exponent]| base.powf(*exponent).abs() <= 16_777_216.0).collect();
    operands.extend((-126_i8..=127).flat_map(|exponent| [[2.0, exponent.into()], [-2.0, exponent.into()]]));
    expect(POWER, &operands, f64::powf, |_| 0.0);
    expect("math_pow a=p.x b=7", &[[-3.0, 0.0], [10.0, 0.0]], |a, _| a.powi(7), |_| 0.0);
}

#[test]
fn huge_angles_are_right_in_loops_and_when_all_threads_share_them() {
    let work = shader(
        "work",
        "var sum:float; id builtin_get name=global_invocation_id; shared math_cos val=angle
        each flow_loop count=id.x exec_body=add exec_completed=put; i loop_index loop=each
        own math_mul a=angle b=i; sine math_sin val=own; more math_add a=sum b=sine; add var_set var=sum val=more
        all math_add a=sum b=shared; put buffer_store buffer=out index=id.x value=all",
    );
    let json = document("go cmd_dispatch func=work threads=40", &[work], &[buffer("out", "float", 40)]);
    for angle in [600.0_f64, 3_145_728.0] {
        let json = with(json.clone(), "inputs", json!([{"id": "angle", "type": "float", "default": angle}]));
        let sum = |count| angle.cos() + (0..count).map(|turn| (angle * f64::from(turn)).sin()).sum::<f64>();
        let wanted: Vec<_> = (0..40).map(sum).collect();
        for options in native_backends() {
            assert_close(&contents(&mut run(&json, &options), "out"), &wanted, 1e-5, options);
        }
    }
}

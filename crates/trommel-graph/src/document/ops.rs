//! The ops of the format, and the arguments of each.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Ops, and then their arguments. A `?` marks one that may be left out.
const PURE: &[(&str, &str)] = &[
    ("literal", "val type?"),
    ("math_pi math_e quat_identity", ""),
    ("comment", "text?"),
    ("const_get builtin_get", "name"),
    ("float2 float3 float4 int2 int3 int4", "x? y? z? w? xy? yz? zw? xyz? yzw? xyzw?"),
    ("float int bool static_cast_float static_cast_int static_cast_bool", "val"),
    (
        "static_cast_int2 static_cast_int3 static_cast_int4 static_cast_float2 static_cast_float3 static_cast_float4",
        "val",
    ),
    ("math_add math_sub math_mul math_div math_mod math_pow math_min math_max math_atan2", "a b"),
    ("math_gt math_lt math_ge math_le math_eq math_neq math_and math_or math_xor vec_dot mat_mul quat_mul", "a b"),
    ("math_abs math_sign math_floor math_ceil math_trunc math_round math_fract math_sqrt math_exp math_log", "val"),
    ("math_sin math_cos math_tan math_asin math_acos math_atan math_sinh math_cosh math_tanh", "val"),
    ("math_mantissa math_exponent math_frexp_mantissa math_frexp_exponent math_flush_subnormal", "val"),
    ("math_is_nan math_is_inf math_is_finite math_not mat_transpose mat_inverse", "val"),
    ("math_div_scalar", "val scalar"),
    ("math_ldexp", "val exp"),
    ("math_mad", "a b c"),
    ("math_clamp", "val min max"),
    ("math_mix vec_mix quat_slerp", "a b t"),
    ("math_step", "edge x"),
    ("math_smoothstep", "edge0 edge1 x"),
    ("vec_length vec_normalize", "a"),
    ("vec_swizzle", "vec channels"),
    ("vec_get_element", "vec index"),
    ("color_mix", "a b t?"),
    ("float3x3", "vals? cols? m00? m01? m02? m10? m11? m12? m20? m21? m22?"),
    ("float4x4", "vals? cols? m00? m01? m02? m03? m10? m11? m12? m13? m20? m21? m22? m23? m30? m31? m32? m33?"),
    ("mat_identity", "size"),
    ("mat_extract", "mat col row"),
    ("quat", "x? y? z? w? axis? angle?"),
    ("quat_rotate", "v q"),
    ("quat_to_float4x4", "q"),
    ("var_get", "var"),
    ("struct_construct", "type values?"),
    ("struct_extract", "struct field"),
    ("array_construct", "values? length? fill? type?"),
    ("array_extract", "array index"),
    ("array_length", "array"),
    ("loop_index", "loop"),
    ("buffer_load", "buffer index"),
    ("texture_load texture_sample", "tex coords"),
    ("resource_get_size resource_get_format resource_is_bound", "resource"),
    ("atomic_load", "counter index"),
    ("prng_make", "seed?"),
];

const STATEMENTS: &[(&str, &str)] = &[
    ("var_set", "var val"),
    ("vec_set_element", "vec index value"),
    ("array_set", "array index value"),
    ("flow_branch", "cond"),
    ("flow_loop", "count? start? end?"),
    ("call_func", "func args?"),
    ("func_return", "val?"),
    ("buffer_store", "buffer index value"),
    ("texture_store", "tex coords value"),
    ("atomic_store atomic_add atomic_sub atomic_min atomic_max atomic_exchange", "counter index value"),
    ("prng_next", "prng type? min? max?"),
    ("workgroup_barrier", ""),
    ("cmd_dispatch", "func threads? args?"),
    ("cmd_draw", "target vertex fragment count pipeline?"),
    ("cmd_resize_resource", "resource size clear?"),
    ("cmd_copy_buffer", "src dst src_offset? dst_offset? count?"),
    ("cmd_copy_texture", "src dst src_rect? dst_rect? sample? alpha? normalized?"),
    ("cmd_sync_to_cpu cmd_wait_cpu_sync", "resource"),
];

/// The keys of a node that are not arguments.
pub(super) const OTHER_KEYS: [&str; 19] = [
    "id",
    "op",
    "exec_in",
    "exec_out",
    "next",
    "_next",
    "exec_true",
    "exec_false",
    "exec_body",
    "exec_completed",
    "comment",
    "metadata",
    "dataType",
    "const_data",
    "ui",
    "label",
    "structType",
    "globals",
    "edges",
];

#[derive(Clone, Copy)]
pub(super) struct Form {
    pub name: &'static str,
    pub arguments: &'static str,
    pub is_statement: bool,
}

pub(super) fn form(op: &str) -> Option<Form> {
    static FORMS: LazyLock<FxHashMap<&str, Form>> = LazyLock::new(|| {
        let mut forms = FxHashMap::default();
        for (rows, is_statement) in [(PURE, false), (STATEMENTS, true)] {
            for &(names, arguments) in rows {
                forms.extend(names.split(' ').map(|name| (name, Form { name, arguments, is_statement })));
            }
        }
        forms
    });
    FORMS.get(op).copied()
}

#[test]
fn the_format_has_135_ops_and_one_more_for_barriers() {
    assert_eq!(PURE.iter().chain(STATEMENTS).map(|(names, _)| names.split(' ').count()).sum::<usize>(), 136);
}

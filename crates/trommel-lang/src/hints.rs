//! What someone who writes an unknown name may have meant.

/// A name is near a wrong one if it takes no more than one edit for so many letters. With fewer, any short name would be.
const LETTERS_PER_EDIT: usize = 3;
/// In a name no longer than this, another first letter makes another word.
const SHORT: usize = 4;

/// Functions of Python, NumPy and C, with how they are written here.
const FUNCTIONS: [(&[&str], &str); 43] = [
    (&["pow", "powf", "power"], "a ** b"),
    (&["float", "double", "f64", "float64"], "real(x)"),
    (&["float32", "single"], "f32(x)"),
    (&["i64", "int64", "long", "trunc"], "int(x)"),
    (&["int32"], "i32(x)"),
    (&["uint32", "uint", "unsigned"], "u32(x)"),
    (&["uint64"], "u64(x)"),
    (&["u8", "uint8"], "x & 0xFF"),
    (&["u16", "uint16"], "x & 0xFFFF"),
    (&["bool"], "x != 0"),
    (&["prod"], "product(array)"),
    (&["fabs", "fabsf", "labs", "llabs"], "abs(x)"),
    (&["fmin", "minimum"], "min(a, b)"),
    (&["fmax", "maximum"], "max(a, b)"),
    (&["sqrtf"], "sqrt(f32(x))"),
    (&["clip"], "clamp(x, low, high)"),
    (&["ln"], "log(x)"),
    (&["log1p"], "log(1 + x)"),
    (&["expm1"], "exp(x) - 1"),
    (&["exp2"], "2.0 ** x"),
    (&["cbrt"], "x ** (1 / 3)"),
    (&["sinh"], "(exp(x) - exp(-x)) / 2"),
    (&["cosh"], "(exp(x) + exp(-x)) / 2"),
    (&["asinh"], "log(x + sqrt(x * x + 1))"),
    (&["acosh"], "log(x + sqrt(x * x - 1))"),
    (&["atanh"], "log((1 + x) / (1 - x)) / 2"),
    (&["arcsin"], "asin(x)"),
    (&["arccos"], "acos(x)"),
    (&["arctan"], "atan(x)"),
    (&["arctan2"], "atan2(y, x)"),
    (&["hypot"], "sqrt(x * x + y * y)"),
    (&["lcm"], "a // gcd(a, b) * b"),
    (&["mod", "fmod"], "a % b"),
    (&["mean", "avg", "average"], "sum(array) / len(array)"),
    (&["length", "size"], "len(array)"),
    (&["sort"], "sorted(array)"),
    (&["reversed"], "array[::-1]"),
    (&["accumulate"], "cumsum(array)"),
    (&["ord"], "bytes(text)[0]"),
    (&["bit_count", "count_ones", "__builtin_popcount", "__builtin_popcountll"], "popcount(x)"),
    (&["clz", "__builtin_clz", "__builtin_clzll"], "leading_zeros(x)"),
    (&["ctz", "__builtin_ctz", "__builtin_ctzll"], "trailing_zeros(x)"),
    (&["rotl", "rol"], "rotate_left(x, n)"),
];

const TYPES: [(&[&str], &str); 8] = [
    (&["float", "double", "f64", "float64"], "real"),
    (&["float32", "single"], "f32"),
    (&["i64", "int64", "int64_t", "long", "integer"], "int"),
    (&["int32", "int32_t"], "i32"),
    (&["uint32", "uint32_t", "uint", "unsigned"], "u32"),
    (&["uint64", "uint64_t", "usize", "size_t"], "u64"),
    (&["str", "string", "String"], "text"),
    (&["boolean"], "bool"),
];

const VALUES: [(&[&str], &str); 4] =
    [(&["M_PI"], "pi"), (&["tau"], "2 * pi"), (&["M_E"], "exp(1)"), (&["inf", "INFINITY", "infinity"], "1 / 0")];

fn spelling(known: &[(&[&str], &str)], name: &str) -> Option<String> {
    known.iter().find(|(names, _)| names.contains(&name)).map(|(_, here)| format!("write `{here}`"))
}

/// How to write a function of another language.
pub(crate) fn function_spelling(name: &str) -> Option<String> {
    spelling(&FUNCTIONS, name)
}

pub(crate) fn type_spelling(name: &str) -> Option<String> {
    spelling(&TYPES, name)
}

pub(crate) fn value_spelling(name: &str) -> Option<String> {
    spelling(&VALUES, name)
}

/// The name of which a wrong one is most likely a slip. Names with other digits, such as `u16` and `u32`, are other things.
pub(crate) fn likeliest<'a>(wrong: &str, names: &[&'a str]) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
    let edits = |&name: &&'a str| {
        let lower = name.to_lowercase();
        let edits = strsim::damerau_levenshtein(&lower, &wrong);
        let starts_alike = wrong.len() > SHORT || lower.chars().take(2).any(|letter| wrong.starts_with(letter));
        let is_near = edits <= wrong.len().div_ceil(LETTERS_PER_EDIT) && edits < wrong.len().min(lower.len()).max(1);
        (is_near && starts_alike && digits(name) == digits(&wrong)).then_some((edits, name))
    };
    names.iter().filter_map(edits).min().map(|(_, name)| name)
}

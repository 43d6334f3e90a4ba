//! Seeded models that use the whole language, with thresholds exactly on values that candidates attain.

use fastrand::Rng;
use trommel::{Datum, Model, Overrides};

const FUNCTIONS: &str = "
fn gcd(a: int, b: int) -> int {
    var x = abs(a)
    var y = abs(b)
    while y > 0 { let rest = x % y; x = y; y = rest }
    return x
}
fn orbit(c: real, turns: int) -> real {
    var z = 0.0
    for i in 0..turns % 9 {
        z = z * z + c
        if z > 4 { return i }
    }
    return z
}
";

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Int,
    U32,
    U64,
    Decimal,
    Real,
    Bool,
}
use Type::{Bool, Decimal, Int, Real, U32, U64};

/// In a pattern, `I`, `W`, `L`, `D`, `R` and `B` stand for an expression of each type, in this order.
fn patterns(ty: Type) -> &'static str {
    match ty {
        Int => {
            "I + I; I + I + I; I - I; I * I; I * 7; 3 - I; -I; I // I; I % I; I % 7; I // 10; I % 8; abs(I); min(I, I); \
             max(I, I, I); I & I; I | I; I ^ I; ~I; I << (I & 3); I >> (I % 70); I ** 2; I ** (I % 4); int(W); int(L); \
             floor(D); round(D); ceil(R); floor(R); int(R); round(R); I + 5 * B; count([B, B, B]); I * B; \
             if B { I } else { I }; [4, -2, 9, 0, 7][I % 6]; [I, I, I][I % 3]; popcount(L); trailing_zeros(I); \
             leading_zeros(W); I * 1_000_000_007"
        }
        U32 => {
            "u32(I); u32(L); W + W; W * 0x9E37_79B9; W * W; W ^ (W >> 15); W - W; W % (W | 1); rotate_left(W, I); W << (W & 63)"
        }
        U64 => {
            "u64(I); u64(W); L + L; L * 0xBF58_476D_1CE4_E5B9; L * L; L ^ (L >> 31); L - L; L // (L >> 20); L % 1_000_003; \
             rotate_right(L, I); min(L, L); L & 0xFFFF; L + 0xFFFF_FFFF_FFFF_FFF0"
        }
        Decimal => {
            "D + D; D + D + D; D - D; D * D; D * 0.1; D + I; I * 0.25; D + 1.5 * B; D * B; min(D, D); max(D, 0.3); abs(D); -D; \
             if B { D } else { D }; D * 1.000000000001; D + 1e12"
        }
        Real => {
            "real(D); real(I); real(L); D / D; I / 3; R + R; R + D + D; R - R; R * R; R * D * D / 7; R / R; 1 / R; sqrt(R); \
             sqrt(abs(R)); exp(R); exp(-abs(R)); log(R); log(abs(R) + 0.01); sin(R); cos(R); tan(R); atan2(R, R); R ** 2; \
             R ** -3; abs(R) ** R; R % D; R // 0.5; min(R, R); max(R, 1); abs(R); if B { R } else { R }; R * (1 + 0.2 * B); \
             R * 1e25; R * 1e-25; R + 1e9 - 1e9"
        }
        Bool => {
            "I < I; I >= I; I == I; I != 3; I % 3 == 0; I in [1, 2, 5]; D <= D; D > I; D == D; R < R; R >= D; R == R; W < W; \
             L >= L; L % 3 == 1; trailing_zeros(L) >= 2; leading_zeros(W) > 1; B and B; B or B; not B; B ^ B; \
             if B { B } else { B }"
        }
    }
}

struct Writer {
    random: Rng,
    text: String,
    leaves: Vec<(Type, String)>,
    has_loops: bool,
}

impl Writer {
    fn expression(&mut self, ty: Type, depth: u32) -> String {
        let leaves: Vec<_> = self.leaves.iter().filter(|leaf| leaf.0 == ty).collect();
        if !leaves.is_empty() && (depth == 0 || self.random.u8(..5) == 0) {
            return self.random.choice(leaves).unwrap().1.clone();
        }
        let patterns: Vec<_> = patterns(ty).split("; ").collect();
        let pattern = match ty {
            Int if self.has_loops && self.random.u8(..4) == 0 => "gcd(I, I)",
            Real if self.has_loops && self.random.u8(..4) == 0 => "orbit(R, I)",
            _ if depth == 0 => ["3", "u32(I)", "u64(I)", "I * 0.25", "real(D)", "I < I"][ty as usize],
            _ => self.random.choice(patterns).unwrap(),
        };
        let letters: Vec<_> = format!(" {pattern} ").chars().collect();
        let mut filled = |around: &[char]| match "IWLDRB".find(around[1]) {
            Some(ty) if !around[0].is_alphanumeric() && around[0] != '_' && !around[2].is_alphanumeric() => {
                self.expression([Int, U32, U64, Decimal, Real, Bool][ty], depth.saturating_sub(1))
            }
            _ => around[1].to_string(),
        };
        format!("({})", letters.windows(3).map(&mut filled).collect::<String>())
    }

    fn pick(&mut self, name: &str, most_items: usize) {
        let random = &mut self.random;
        let items = random.usize(2..=most_items);
        let (ty, source) = match random.u8(..6) {
            0 => (Int, format!("{0}..{0} + {items}", random.i64(-20..20))),
            1 => (
                U64,
                format!(
                    "u64({0})..={0} + {items} - 1",
                    random.choice([0, u64::from(u32::MAX) - 3, u64::MAX - 9000]).unwrap()
                ),
            ),
            2 => (Int, format!("{:?}", (0..items).map(|_| random.i32(-9..40)).collect::<Vec<_>>())),
            _ => {
                let unit = random.choice([10.0, 10.0, 1000.0, 3.0]).unwrap();
                (Decimal, format!("{:?}", (0..items).map(|_| f64::from(random.i32(-5..60)) / unit).collect::<Vec<_>>()))
            }
        };
        if items > 12 || random.bool() {
            self.text += &format!("pick {name} from {source}\n");
            return self.leaves.push((ty, name.to_owned()));
        }
        let (take, order) = (random.usize(2..=items.min(5)), random.choice(["", "ordered", "repeating"]).unwrap());
        self.text += &format!("pick {name}[{take}] from {source} {order}\n");
        self.leaves.extend((0..take).map(|place| (ty, format!("{name}[{place}]"))));
        self.leaves.push((ty, format!("sum({name})")));
    }

    /// A value that some candidate gives an expression.
    fn attained(&mut self, expression: &str) -> Option<String> {
        let model = Model::from_text(&format!("{}show it = {expression}", self.text), &Overrides::default()).ok()?;
        let space = &model.problem().space;
        let report = model.reporter().report(&space.positions(self.random.u128(..space.size()))).ok()?;
        match model.shows()[0].of(&report)[0] {
            Datum::Int(value) => Some(value.to_string()),
            Datum::U64(value) => Some(value.to_string()),
            Datum::Real(value) => value.is_finite().then(|| format!("{value:?}")),
            _ => None,
        }
    }

    fn number(&mut self) -> String {
        let (ty, depth) = (
            self.random.choice([Int, Int, U32, U64, Decimal, Decimal, Real, Real, Real]).unwrap(),
            self.random.u32(1..4),
        );
        let expression = self.expression(ty, depth);
        let name = format!("v{}", self.leaves.len());
        self.text += &format!("let {name} = {expression}\n");
        self.leaves.push((ty, name.clone()));
        name
    }

    fn model(&mut self) -> Option<Model> {
        let picks = self.random.usize(1..=3);
        for name in &["a", "b", "c"][..picks] {
            let most_items = self.random.choice([[8, 12, 6000], [6, 10, 150], [4, 7, 30]][picks - 1])?;
            self.pick(name, most_items);
        }
        for _ in 0..self.random.u8(..3) {
            let name = self.number();
            let (comparison, threshold) =
                (self.random.choice(["<=", ">=", "<", ">", "<=", ">=", "!=", "=="])?, self.attained(&name)?);
            self.text += &format!("require {name} {comparison} {threshold}\n");
        }
        if self.random.u8(..3) == 0 {
            let condition = self.expression(Bool, 2);
            self.text += &format!("require {condition}\n");
        }
        let score = self.number();
        self.text += &format!("{} {score}\n", if self.random.bool() { "maximize" } else { "minimize" });
        Model::from_text(&self.text, &Overrides::default()).ok()
    }
}

/// A model and its text.
pub fn random_model(random: &mut Rng) -> (Model, String) {
    loop {
        let has_loops = random.u8(..8) == 0;
        let text = if has_loops { FUNCTIONS } else { "" }.to_owned();
        let mut writer = Writer { random: random.fork(), text, leaves: Vec::new(), has_loops };
        if let Some(model) = writer.model().filter(|model| model.problem().space.size() < 1 << 24) {
            return (model, writer.text);
        }
    }
}

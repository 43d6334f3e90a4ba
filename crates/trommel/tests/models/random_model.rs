//! Seeded models that use the whole language, with thresholds exactly on values that candidates attain.

use fastrand::Rng;
use trommel::{Datum, Model, Overrides};

const FUNCTIONS: &str = "
fn euclid(a: int, b: int) -> int {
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
fn logistic(start: real, rate: real) -> real {
    var x = 1 / (2 + abs(start))
    for i in 0..70 { x = (3.6 + sin(rate) * 0.39) * x * (1 - x) }
    return x
}
fn traded(first: real, band: real) -> real {
    var mean = first
    var cash = 1.0
    var holding = false
    for price in [1.5, 0.25, 3.75, -2.0, 0.1, 9.5, 0.1, 4.0] {
        for turn in 0..9 { mean += (price - mean) / 11 }
        if not holding and mean > band { cash = cash / price; holding = true }
        else if holding and mean <= band { cash = cash * price + exp(-abs(mean)); holding = false }
    }
    return cash
}
fn diffused(heat: real, place: int) -> real {
    var rod = [0.0 for i in 0..12]
    rod[place % 12] = heat
    for turn in 0..66 { rod[turn % 12] = (rod[(turn + 1) % 12] + rod[(turn + place) % 12] + 1) / 3 }
    return rod[(place + 5) % 12]
}
fn first_repeat(seed: u32, step: int) -> int {
    var seen = [false for i in 0..40]
    var state = seed
    for turn in 0..100 {
        state = state * 1664525 + u32(step)
        if seen[int(state >> 8) % 40] { return turn }
        seen[int(state >> 8) % 40] = true
    }
    return -1
}
fn shuffled(seed: u64, place: int) -> int {
    var cards = [i for i in 0..70]
    var state = seed
    for i in 1..70 {
        state = state * 6364136223846793005 + 1
        let other = int(state >> 40) % (i + 1)
        let before = cards
        cards[i] = before[other]
        cards[other] = before[i]
    }
    return cards[place % 75]
}
fn stirred(word: u32, key: u32) -> u32 {
    var state = [word, key, 7]
    for round in 0..300 {
        state[round % 3] += rotate_left(state[(round + 1) % 3], round) ^ u32(round)
        if round > 3 and state[0] % 97 == 0 { break }
    }
    return state[0] ^ state[2]
}
";

/// The calls of those functions that give each type.
fn calls(ty: Type) -> &'static [&'static str] {
    match ty {
        Int => &["euclid(I, I)", "gcd(I, I)", "first_repeat(W, I)", "shuffled(L, I)"],
        U32 => &["stirred(W, W)"],
        Real => &["orbit(R, I)", "logistic(R, R)", "traded(R, R)", "diffused(R, I)"],
        U64 | Decimal | Bool => &[],
    }
}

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
             leading_zeros(W); I * 1_000_000_007; sign(R); int(i32(I) * i32(W)); int(i32(L) >> (I & 31)); \
             int(i32(W) % 10 - i32(I) // 3); argmin([I, I, I]); count_different([I % 3, I % 3, 1]); sorted([I, I, I])[1]; \
             cumsum([I, I, I])[1:][I % 2]"
        }
        U32 => {
            "u32(I); u32(L); W + W; W * 0x9E37_79B9; W * W; W ^ (W >> 15); W - W; W % (W | 1); rotate_left(W, I); W << (W & 63); \
             mul_high(W, W); to_bits(f32(R)); to_bits(from_bits(W) * 1.5)"
        }
        U64 => {
            "u64(I); u64(W); L + L; L * 0xBF58_476D_1CE4_E5B9; L * L; L ^ (L >> 31); L - L; L // (L >> 20); L % 1_000_003; \
             rotate_right(L, I); min(L, L); L & 0xFFFF; L + 0xFFFF_FFFF_FFFF_FFF0; mul_high(L, L); to_bits(R)"
        }
        Decimal => {
            "D + D; D + D + D; D - D; D * D; D * 0.1; D + I; I * 0.25; D + 1.5 * B; D * B; min(D, D); max(D, 0.3); abs(D); -D; \
             if B { D } else { D }; D * 1.000000000001; D + 1e12"
        }
        Real => {
            "real(D); real(I); real(L); D / D; I / 3; R + R; R + D + D; R - R; R * R; R * D * D / 7; R / R; 1 / R; sqrt(R); \
             sqrt(abs(R)); exp(R); exp(-abs(R)); log(R); log(abs(R) + 0.01); sin(R); cos(R); tan(R); atan2(R, R); R ** 2; \
             R ** -3; abs(R) ** R; R % D; R // 0.5; min(R, R); max(R, 1); abs(R); if B { R } else { R }; R * (1 + 0.2 * B); \
             R * 1e25; R * 1e-25; R + 1e9 - 1e9; real(f32(R) * f32(D) + 0.1); real(sqrt(f32(I)) / f32(R)); \
             real(from_bits(W)); from_bits(L); log2(R); log10(abs(R)); asin(R); acos(R / 9); atan(R); tanh(R)"
        }
        Bool => {
            "I < I; I >= I; I == I; I != 3; I % 3 == 0; I in [1, 2, 5]; D <= D; D > I; D == D; R < R; R >= D; R == R; W < W; \
             L >= L; L % 3 == 1; trailing_zeros(L) >= 2; leading_zeros(W) > 1; B and B; B or B; not B; B ^ B; \
             if B { B } else { B }; identical(R, R); f32(R) <= f32(D); i32(W) < i32(I); all_different([I, I, I])"
        }
    }
}

struct Writer {
    random: Rng,
    text: String,
    leaves: Vec<(Type, String)>,
    /// Each call of a function with a loop slows the interpreter, so a model has few.
    calls_left: u8,
}

impl Writer {
    fn expression(&mut self, ty: Type, depth: u32) -> String {
        let leaves: Vec<_> = self.leaves.iter().filter(|leaf| leaf.0 == ty).collect();
        if !leaves.is_empty() && (depth == 0 || self.random.u8(..5) == 0) {
            return self.random.choice(leaves).unwrap().1.clone();
        }
        let patterns: Vec<_> = patterns(ty).split("; ").collect();
        let pattern = match ty {
            Int | U32 | Real if self.calls_left > 0 && self.random.u8(..3) == 0 => {
                self.calls_left -= 1;
                self.random.choice(calls(ty)).unwrap()
            }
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
        if random.u8(..5) == 0 {
            self.text += &format!("pick {name}[{}] from {source}\n", random.choice(["..", "1..=3", "2.."]).unwrap());
            self.leaves.extend([(ty, format!("max({name})")), (Int, format!("len({name})"))]);
            return self.leaves.push((ty, format!("sum(it for it in {name})")));
        }
        let orders = ["", "ordered", "repeating", "repeating unordered"];
        let (take, order) = (random.usize(2..=items.min(5)), random.choice(orders).unwrap());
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
        let calls_left = if random.u8(..4) == 0 { 3 } else { 0 };
        let text = if calls_left > 0 { FUNCTIONS } else { "" }.to_owned();
        let mut writer = Writer { random: random.fork(), text, leaves: Vec::new(), calls_left };
        if let Some(model) = writer.model().filter(|model| model.problem().space.size() < 1 << 24) {
            return (model, writer.text);
        }
    }
}

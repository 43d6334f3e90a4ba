//! The stats of relics. The figures for main stats are the game's, as github.com/kel-z/HSR-Data lists them (Unlicense).

#[derive(Clone, Copy)]
pub struct Stat {
    pub column: &'static str,
    /// As exports spell it, with a `%` where there is also a flat one.
    name: &'static str,
    /// As the main stat of a five-star relic at level 0, or zero if it cannot be one.
    base: f64,
}

const fn stat(column: &'static str, name: &'static str, base: f64) -> Stat {
    Stat { column, name, base }
}

pub const STATS: [Stat; 21] = [
    stat("hp", "HP", 112.896),
    stat("atk", "ATK", 56.448),
    stat("def", "DEF", 0.0),
    stat("spd", "SPD", 4.032),
    stat("hp_pct", "HP%", 6.912),
    stat("atk_pct", "ATK%", 6.912),
    stat("def_pct", "DEF%", 8.64),
    stat("crit_rate", "CRIT Rate", 5.184),
    stat("crit_dmg", "CRIT DMG", 10.368),
    stat("effect_hit", "Effect Hit Rate", 6.912),
    stat("effect_res", "Effect RES", 0.0),
    stat("break_effect", "Break Effect", 10.368),
    stat("energy_regen", "Energy Regeneration Rate", 3.1104),
    stat("healing", "Outgoing Healing Boost", 5.5296),
    stat("physical_dmg", "Physical DMG Boost", 6.2208),
    stat("fire_dmg", "Fire DMG Boost", 6.2208),
    stat("ice_dmg", "Ice DMG Boost", 6.2208),
    stat("lightning_dmg", "Lightning DMG Boost", 6.2208),
    stat("wind_dmg", "Wind DMG Boost", 6.2208),
    stat("quantum_dmg", "Quantum DMG Boost", 6.2208),
    stat("imaginary_dmg", "Imaginary DMG Boost", 6.2208),
];

/// The place of a stat. One that `is_percent` is the percentage of that name, if there is one.
pub fn find(name: &str, is_percent: bool) -> Result<usize, String> {
    let place = |name: &str| STATS.iter().position(|stat| stat.name == name);
    let percentage = if is_percent { place(&format!("{name}%")) } else { None };
    percentage.or(place(name)).ok_or_else(|| format!("there is no stat {name:?}"))
}

/// The part of its first value that a main stat gains with each level.
const GAIN_PER_LEVEL: f64 = 0.35;
/// What speed gains instead, for grades 2 to 5.
const SPEED_PER_LEVEL: [f64; 4] = [1.0, 1.0, 1.1, 1.4];

/// The main stat of a relic. Its first value is in proportion to the grade.
pub fn main_value(stat: usize, grade: u8, level: u8) -> Result<f64, String> {
    let Stat { column, name, base } = STATS[stat];
    if base == 0.0 || !(2..=5).contains(&grade) {
        return Err(format!("no relic of grade {grade} has {name} as its main stat"));
    }
    let first = base * f64::from(grade) / 5.0;
    let level = f64::from(level);
    // The game's tables give a percentage to four decimals.
    let rounded = |percent: f64| (percent * 1e4).round() / 1e4;
    Ok(match column {
        "spd" => first + level * SPEED_PER_LEVEL[usize::from(grade) - 2],
        "hp" | "atk" => first + level * GAIN_PER_LEVEL * first,
        _ => rounded(first) + level * rounded(GAIN_PER_LEVEL * first),
    })
}

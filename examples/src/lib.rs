//! The files of this folder, for programs that are installed without it.

macro_rules! files {
    ($($path:literal)+) => { &[$(($path, include_bytes!(concat!("../", $path)))),+] };
}

/// The path and the contents of each file, in the order of a menu.
pub const FILES: &[(&str, &[u8])] = files! {
    "relics.trm" "data/relics.csv" "data/members.csv"

    "star_rail/damage.trm" "star_rail/dot.trm" "star_rail/break.trm" "star_rail/super_break.trm"
    "star_rail/effective_hp.trm" "star_rail/healing.trm" "star_rail/shield.trm" "star_rail/damage_by_speed.trm"
    "star_rail/builds.trm"
    "star_rail/parts/stats.trm" "star_rail/parts/character.trm" "star_rail/parts/battle.trm" "star_rail/parts/sets.trm"
    "star_rail/parts/relics.trm" "star_rail/parts/enemy.trm" "star_rail/parts/stats.csv"
    "star_rail/characters.csv" "star_rail/light_cones.csv" "star_rail/sets.csv"
    "star_rail/export.json" "star_rail/relics.csv" "star_rail/team.csv"

    "genshin/damage.trm" "genshin/reaction.trm" "genshin/damage_by_recharge.trm"
    "genshin/parts/stats.trm" "genshin/parts/character.trm" "genshin/parts/battle.trm" "genshin/parts/sets.trm"
    "genshin/parts/artifacts.trm" "genshin/parts/stats.csv"
    "genshin/sets.csv" "genshin/export.json" "genshin/team.csv"

    "gear_train.trm" "round_trip.trm" "data/distances.csv" "perfect_hash.trm" "long_orbits.trm"
    "julia.trm" "pendulum.trm"
    "graphs/particles.json" "graphs/raymarch.json" "graphs/blur.json" "graphs/histogram.json"
};

/// The contents of the file with this path.
pub fn file(path: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|(own, _)| *own == path).map(|&(_, bytes)| bytes)
}

/// Whether a file can be run: a model that is not just a part of others, or a shader graph.
pub fn is_runnable(path: &str) -> bool {
    path.ends_with(".trm") && !path.contains("/parts/") || path.starts_with("graphs/")
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    fn count_files(folder: &Path) -> usize {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let own = paths.filter(|path| !path.ends_with("src") && !path.ends_with("Cargo.toml"));
        own.map(|path| if path.is_dir() { count_files(&path) } else { 1 }).sum()
    }

    #[test]
    fn no_file_is_left_out() {
        assert_eq!(count_files(Path::new(env!("CARGO_MANIFEST_DIR"))), super::FILES.len());
    }
}

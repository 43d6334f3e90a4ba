//! Listing the lanes that many marks have set, with no branch that depends on which they are.

use trommel_cpu::Mark;

/// For each set of eight lanes, their numbers, and apart from those how many they are.
static LANES: ([[u16; 8]; 256], [u8; 256]) = {
    let (mut numbers, mut counts) = ([[0; 8]; 256], [0; 256]);
    let mut bit = 0;
    while bit < 8 * 256 {
        let (set, lane) = (bit / 8, bit % 8);
        if set >> lane & 1 == 1 {
            numbers[set][counts[set] as usize] = lane as u16;
            counts[set] += 1;
        }
        bit += 1;
    }
    (numbers, counts)
};

/// The places of the lanes that a routine with one tag has marked, among the first `length`. There must be room for all
/// the places, and two more vectors.
pub(super) fn pack<'a>(marks: &[Mark], lanes: usize, length: usize, room: &'a mut [u16]) -> &'a [u16] {
    let count = match lanes {
        #[cfg(target_arch = "x86_64")]
        #[expect(unsafe_code, reason = "it is compiled for AVX-512")]
        // SAFETY: the processor has both features.
        16 if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("popcnt") => unsafe {
            by_compressing(marks, room)
        },
        _ => by_table(marks, lanes, room),
    };
    let past = room[..count].iter().rev().take_while(|&&place| usize::from(place) >= length).count();
    &room[..count - past]
}

fn by_table(marks: &[Mark], lanes: usize, room: &mut [u16]) -> usize {
    let mut count = 0;
    let mut add = |start: u16, set: u8| {
        room[count..count + 8].copy_from_slice(&LANES.0[usize::from(set)].map(|lane| start + lane));
        count += usize::from(LANES.1[usize::from(set)]);
    };
    for mark in marks {
        let start = mark.tag as u16 * lanes as u16;
        add(start, mark.lanes as u8);
        if lanes > 8 {
            add(start + 8, (mark.lanes >> 8) as u8);
        }
    }
    count
}

/// One instruction takes the place of two reads of the table.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,popcnt")]
fn by_compressing(marks: &[Mark], room: &mut [u16]) -> usize {
    use std::arch::x86_64::*;

    let numbers = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    let mut count = 0;
    for mark in marks {
        let places = _mm512_add_epi32(numbers, _mm512_set1_epi32(16 * mark.tag.cast_signed()));
        let found = _mm512_cvtepi32_epi16(_mm512_maskz_compress_epi32(mark.lanes as u16, places));
        room[count..count + 16].copy_from_slice(&bytemuck::cast::<_, [u16; 16]>(found));
        count += mark.lanes.count_ones() as usize;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_marked_lane_before_the_end_is_listed_in_order() {
        let mut random = fastrand::Rng::with_seed(5);
        for lanes in [4, 8, 16] {
            let marks: Vec<_> = (0..99).map(|step| Mark { lanes: random.u32(..1 << lanes), tag: 2 * step }).collect();
            let length = 196 * lanes + 3;
            let places = marks.iter().flat_map(|mark| mark.each_lane().map(|lane| mark.tag as usize * lanes + lane));
            let expected: Vec<_> = places.filter(|&place| place < length).map(|place| place as u16).collect();
            assert_eq!(pack(&marks, lanes, length, &mut [0; 4096]), expected);
        }
    }
}

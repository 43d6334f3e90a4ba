//! Measures the ways to get at all the keys of a set, and prints them as CSV. The arguments are the powers of two of
//! the slots; 18 to 28 by default. Bytes are those of the fingerprints and the keys.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use rayon::prelude::*;
use trommel_keys::trommel_gpu::{self, Gpu, Request};
use trommel_keys::{KeySet, Place};

type Outcome<T> = Result<T, trommel_gpu::Error>;

/// The median of some rounds, after one to warm up.
fn median(rounds: usize, mut seconds: impl FnMut() -> Outcome<f64>) -> Outcome<f64> {
    let mut times = (0..=rounds).map(|_| seconds()).collect::<Outcome<Vec<_>>>()?;
    Ok(*times[1..].select_nth_unstable_by(rounds / 2, f64::total_cmp).1)
}

fn timed<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<f64> {
    let began = Instant::now();
    black_box(work()?);
    Ok(began.elapsed().as_secs_f64())
}

fn measure(set: &mut KeySet, load: usize) -> Outcome<()> {
    let slots = set.slots();
    let keys = set.len();
    let sum = set.iter().fold(0, u64::wrapping_add);
    let report = |way: &str, seconds: f64| {
        let [keys, bytes] = [keys, slots + 8 * keys].map(|amount| amount as f64 / seconds);
        println!("{slots},{load},{way},{seconds:.4e},{keys:.3e},{bytes:.3e}");
    };
    report("gpu after changes", timed(|| set.gather_on_device(None).map(|keys| keys.len()))?);
    for place in [Place::Cpu, Place::Gpu] {
        assert_eq!(set.gather_on(place)?.iter().copied().fold(0, u64::wrapping_add), sum);
    }
    let rounds = if slots > 1 << 26 { 5 } else { 21 };
    let mut kernel =
        || set.gather_on_device(None).map(drop).map(|()| set.traffic().kernel_time.unwrap_or_default().as_secs_f64());
    report("gpu kernel from idle", median(21, &mut kernel)?);
    // A device lowers its clock while the host fills the table.
    let began = Instant::now();
    while began.elapsed().as_secs_f64() < 0.7 {
        kernel()?;
    }
    report("gpu kernel", median(21, kernel)?);
    report("gpu to device", median(rounds, || timed(|| set.gather_on_device(None).map(drop)))?);
    report("gpu to host", median(rounds, || timed(|| set.gather_on(Place::Gpu)))?);
    report("cpu to host", median(rounds, || timed(|| set.gather_on(Place::Cpu)))?);
    report(&format!("auto ({:?})", set.faster_place()).to_lowercase(), median(rounds, || timed(|| set.gather()))?);
    report("one thread sums", median(5, || timed(|| Ok(set.iter().fold(0, u64::wrapping_add))))?);
    report("all threads sum", median(rounds, || timed(|| Ok(set.par_iter().reduce(|| 0, u64::wrapping_add))))?);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open(Request::default())?;
    eprintln!("{}, {} threads", gpu.adapter().name, rayon::current_num_threads());
    let powers = std::env::args().skip(1).map(|power| power.parse()).collect::<Result<Vec<u32>, _>>()?;
    println!("slots,load,way,seconds,keys a second,bytes a second");
    for power in if powers.is_empty() { (18..=28).step_by(2).collect() } else { powers } {
        let mut set = KeySet::with_capacity(7 << (power - 3));
        let mut random = fastrand::Rng::with_seed(1);
        set.attach(&gpu)?;
        for load in [1, 25, 50, 75] {
            set.extend((set.len()..set.slots() * load / 100).map(|_| random.u64(..)));
            measure(&mut set, load)?;
        }
    }
    Ok(())
}

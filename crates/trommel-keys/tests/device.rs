//! Gathering on a device.

use std::collections::BTreeSet;
use std::io::Write;

use fastrand::Rng;
use trommel_keys::trommel_gpu::{Error, Gpu, Request, wgpu};
use trommel_keys::{KeySet, Place, Predicate};

fn open(baseline: bool) -> Option<Gpu> {
    let gpu = Gpu::open(Request { baseline, ..Request::default() });
    if let Err(cause) = &gpu {
        assert!(std::env::var_os("CI").is_none(), "{cause}");
        // The test harness would hide `eprintln!`.
        writeln!(std::io::stderr().lock(), "SKIPPED: {cause}").unwrap();
    }
    gpu.ok()
}

fn sorted(keys: Result<&[u64], Error>) -> Vec<u64> {
    let mut keys = keys.unwrap().to_vec();
    keys.sort_unstable();
    keys
}

#[test]
fn gathering_follows_mutation_growth_and_cloning() {
    for gpu in [false, true].into_iter().filter_map(open) {
        let unlike =
            Predicate::new(&gpu, "fn keep(key: vec2<u32>) -> bool { return key.x % 3u != key.y % 3u; }").unwrap();
        let mut set = KeySet::new();
        let mut model = BTreeSet::new();
        let mut random = Rng::with_seed(0);
        set.attach(&gpu).unwrap();
        for _ in 0..80 {
            assert!(sorted(set.gather_on(Place::Gpu)).iter().eq(&model));
            assert!(sorted(set.gather_on(Place::Cpu)).iter().eq(&model));
            assert!(
                sorted(set.gather_where(&unlike))
                    .iter()
                    .eq(model.iter().filter(|&&key| key as u32 % 3 != (key >> 32) as u32 % 3))
            );
            let count = 1 << random.u32(..16);
            let step = random.usize(1..50);
            match random.u8(..12) {
                0..5 => {
                    for _ in 0..count {
                        let key = random.u64(..);
                        assert_eq!(set.insert(key), model.insert(key));
                    }
                }
                5..9 => {
                    let unwanted: Vec<_> = model.iter().copied().step_by(step).take(count).collect();
                    for key in &unwanted {
                        assert!(set.remove(*key) && model.remove(key));
                    }
                }
                9 => set.shrink_to_fit(),
                10 => {
                    let copy = set.clone();
                    std::mem::replace(&mut set, copy).clear();
                }
                _ => {
                    set.clear();
                    model.clear();
                }
            }
        }
    }
}

#[test]
fn only_changed_pages_are_uploaded() {
    let Some(gpu) = open(true) else { return };
    let mut set: KeySet = (0..70_000).collect();
    set.attach(&gpu).unwrap();
    let uploaded = |set: &mut KeySet| set.gather_on_device(None).map(|_| ()).map(|()| set.traffic().uploaded).unwrap();
    assert_eq!(uploaded(&mut set), 9 * set.slots());
    assert!(!set.insert(5) && !set.remove(70_000));
    assert_eq!(uploaded(&mut set), 0);
    set.insert(70_000);
    assert_eq!(uploaded(&mut set), 4096 + 512);
}

#[test]
fn a_software_device_reads_the_table_in_place() {
    let Some(gpu) = open(false).filter(|gpu| gpu.adapter().name.contains("llvmpipe")) else { return };
    let mut set = KeySet::from([3, 1, 2]);
    set.attach(&gpu).unwrap();
    assert_eq!(sorted(set.gather_on(Place::Gpu)), [1, 2, 3]);
    assert_eq!((set.traffic().is_shared, set.traffic().uploaded, set.faster_place()), (true, 0, Place::Cpu));
}

#[test]
fn a_table_can_be_larger_than_one_binding() {
    for gpu in [false, true].into_iter().filter_map(open) {
        let mut set = KeySet::with_capacity(1 << 24);
        set.attach(&gpu).unwrap();
        for end in [4_500_000, 4_500_100] {
            set.extend(0..end);
            assert!(sorted(set.gather_on(Place::Gpu)).into_iter().eq(0..end));
        }
        assert_eq!(set.gather_on_device(None).unwrap().parts().len(), 2);
    }
}

#[test]
fn keys_can_stay_on_the_device() {
    let Some(gpu) = open(false) else { return };
    let mut set = KeySet::from([u64::MAX]);
    set.attach(&gpu).unwrap();
    let [(buffer, 1)] = set.gather_on_device(None).unwrap().parts() else { panic!("one key in one part") };
    let staging = gpu.buffer("copy", 2, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, 8);
    assert_eq!(gpu.fetch(encoder, &staging, 8).read(|keys: &[u64]| keys[0]), Ok(u64::MAX));
}

#[test]
fn failures_are_errors() {
    let mut set = KeySet::from([1]);
    assert_eq!(set.gather(), Ok(&[1][..]));
    assert!(set.gather_on(Place::Gpu).unwrap_err().to_string().contains("not attached"));
    let Some(gpu) = open(false) else { return };
    assert!(
        Predicate::new(&gpu, "fn keep(key: vec2<u32>) -> bool { return lock; }")
            .unwrap_err()
            .to_string()
            .contains("lock")
    );
    set.attach(&gpu).unwrap();
    gpu.destroy();
    assert!(matches!(set.gather_on(Place::Gpu), Err(Error::Lost(_))));
}

// Scans 256 buckets in each workgroup and appends their keys, with one atomic add on the count.
// A predicate supplies `const FILTERS: bool` and `fn keep(key: vec2<u32>) -> bool`.

@group(0) @binding(0) var<storage, read> prints: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read> keys: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read_write> gathered: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> count: atomic<u32>;

var<workgroup> claimed: atomic<u32>;
var<workgroup> start: u32;
// For each bucket, where its keys go after `start`, and below that a bit for each that is kept.
var<workgroup> claims: array<u32, 256>;

fn kept_slots(bucket: u32) -> u32 {
    let words = prints[bucket];
    let low_seven = vec4(0x7f7f7f7fu);
    let filled = dot(countOneBits((((words & low_seven) + low_seven) | words) & ~low_seven), vec4(1u));
    if !FILTERS {
        return (1u << filled) - 1u;
    }
    var kept = 0u;
    for (var slot = 0u; slot < filled; slot++) {
        kept |= u32(keep(keys[16u * bucket + slot])) << slot;
    }
    return kept;
}

fn fetch(claim: u32, bit: u32, slot: u32) -> vec2<u32> {
    if (claim & bit) == 0u {
        return vec2(0u);
    }
    return keys[slot];
}

fn deliver(claim: u32, bit: u32, key: vec2<u32>) {
    if (claim & bit) != 0u {
        gathered[start + (claim >> 16u) + countOneBits(claim & (bit - 1u))] = key;
    }
}

// Sixteen threads share a bucket, so that reads and writes are contiguous. Each has four reads under way at once.
fn copy_four(first_slot: u32, slot: u32) {
    let bit = 1u << (slot % 16u);
    let bucket = slot / 16u;
    let own = vec4(claims[bucket], claims[bucket + 16u], claims[bucket + 32u], claims[bucket + 48u]);
    let a = fetch(own.x, bit, first_slot + slot);
    let b = fetch(own.y, bit, first_slot + slot + 256u);
    let c = fetch(own.z, bit, first_slot + slot + 512u);
    let d = fetch(own.w, bit, first_slot + slot + 768u);
    deliver(own.x, bit, a);
    deliver(own.y, bit, b);
    deliver(own.z, bit, c);
    deliver(own.w, bit, d);
}

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3<u32>) {
    if thread == 0u {
        atomicStore(&claimed, 0u);
    }
    var claim = kept_slots(256u * group.x + thread);
    workgroupBarrier();
    if claim != 0u {
        claim |= atomicAdd(&claimed, countOneBits(claim)) << 16u;
    }
    claims[thread] = claim;
    workgroupBarrier();
    if thread == 0u {
        start = atomicAdd(&count, atomicLoad(&claimed));
    }
    workgroupBarrier();
    copy_four(4096u * group.x, thread);
    copy_four(4096u * group.x, thread + 1024u);
    copy_four(4096u * group.x, thread + 2048u);
    copy_four(4096u * group.x, thread + 3072u);
}

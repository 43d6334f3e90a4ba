//! Which adapters may be used, and in what order.

use pollster::block_on;
use wgpu::{Adapter, Backend, DeviceType};

const NVIDIA: u32 = 0x10DE;
const KINDS: [DeviceType; 5] =
    [DeviceType::DiscreteGpu, DeviceType::IntegratedGpu, DeviceType::VirtualGpu, DeviceType::Other, DeviceType::Cpu];

/// What tells NVIDIA's GPUs apart.
struct Card {
    /// Its address on the PCI bus, in digits of a fixed width. It is empty if the driver does not tell.
    address: String,
    uuid: Option<u128>,
}

/// The adapters that the environment allows, best first.
pub(super) fn ranked_adapters() -> Vec<Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    descriptor.flags = wgpu::InstanceFlags::empty().with_env();
    let mut adapters = block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::all()));
    adapters = in_cuda_order(adapters, std::env::var("CUDA_VISIBLE_DEVICES").ok().as_deref());
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
    adapters.retain(|adapter| adapter.get_info().name.to_lowercase().contains(&wanted));
    adapters.sort_by_key(|adapter| {
        let info = adapter.get_info();
        // Windows lists a GPU once for each API. Without DXC at hand, DirectX 12 compiles with FXC, which is slow and
        // has no 64-bit integers.
        (KINDS.iter().position(|&kind| kind == info.device_type), info.backend == Backend::Dx12)
    });
    adapters
}

/// Leaves NVIDIA's adapters as CUDA would list them, and those of others as they are.
fn in_cuda_order(adapters: Vec<Adapter>, visible: Option<&str>) -> Vec<Adapter> {
    let (nvidia, others): (Vec<_>, Vec<_>) = adapters.into_iter().partition(|it| it.get_info().vendor == NVIDIA);
    let card = |adapter: &Adapter| Card { address: adapter.get_info().device_pci_bus_id, uuid: uuid(adapter) };
    let all: Vec<_> = nvidia.iter().map(card).collect();
    // Only Vulkan tells the UUID, which then serves the same card under another API.
    let uuid_at =
        |address: &str| all.iter().filter(|it| !address.is_empty() && it.address == address).find_map(|it| it.uuid);
    let mut ordered = Vec::new();
    for api in Backend::ALL {
        let own: Vec<_> = nvidia.iter().zip(&all).filter(|(adapter, _)| adapter.get_info().backend == api).collect();
        let completed =
            |card: &Card| Card { address: card.address.clone(), uuid: card.uuid.or(uuid_at(&card.address)) };
        let cards: Vec<_> = own.iter().map(|(_, card)| completed(card)).collect();
        ordered.extend(visible_places(&cards, visible).into_iter().map(|place| own[place].0.clone()));
    }
    ordered.extend(others);
    ordered
}

/// The places of the cards that a value of `CUDA_VISIBLE_DEVICES` names. Numbers count along the PCI bus, as those of
/// Slurm, Ray and `nvidia-smi` do. As for CUDA, the list ends before the first name that is not that of one card.
fn visible_places(cards: &[Card], visible: Option<&str>) -> Vec<usize> {
    let mut by_address: Vec<_> = (0..cards.len()).collect();
    by_address.sort_by_key(|&place| &cards[place].address);
    let Some(visible) = visible else { return by_address };
    let named = |name: &str| {
        let Some(start) = name.strip_prefix("GPU-") else {
            return by_address.get(name.parse::<usize>().ok()?).copied();
        };
        let start = start.replace('-', "").to_lowercase();
        let fits = |&place: &usize| cards[place].uuid.is_some_and(|uuid| format!("{uuid:032x}").starts_with(&start));
        let mut fitting = (0..cards.len()).filter(fits);
        fitting.next().filter(|_| fitting.next().is_none())
    };
    let mut places = Vec::new();
    for place in visible.split(',').map(str::trim).map_while(named) {
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places
}

#[cfg(any(target_os = "linux", windows))]
#[expect(unsafe_code, reason = "wgpu tells the UUID only through its hardware layer")]
fn uuid(adapter: &Adapter) -> Option<u128> {
    use ash::vk;

    // SAFETY: the adapter is only read, and not destroyed.
    let raw = unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() }?;
    let instance = raw.shared_instance();
    if instance.instance_api_version().min(raw.physical_device_capabilities().properties().api_version)
        < vk::API_VERSION_1_1
    {
        return None;
    }
    let mut identity = vk::PhysicalDeviceIDProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut identity);
    // SAFETY: the device is of this instance, and both have Vulkan 1.1.
    unsafe { instance.raw_instance().get_physical_device_properties2(raw.raw_physical_device(), &mut properties) };
    Some(u128::from_be_bytes(identity.device_uuid))
}

#[cfg(not(any(target_os = "linux", windows)))]
fn uuid(_: &Adapter) -> Option<u128> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_are_named_by_their_order_on_the_bus_or_by_the_start_of_a_uuid() {
        let cards = [
            ("0000:c1:00.0", 0x8932_f937_d72c),
            ("0000:0a:00.0", 0x8932_0000_0001),
            ("0000:41:00.0", 0xab00_0000_0000),
        ]
        .map(|(address, uuid): (&str, u128)| Card { address: address.to_owned(), uuid: Some(uuid << 80 | 7) });
        assert_eq!(visible_places(&cards, None), [1, 2, 0]);
        let cases: [(&str, &[usize]); 9] = [
            ("0", &[1]),
            ("2, 1", &[0, 2]),
            ("GPU-8932f937-d72c-0000-0000-000000000007", &[0]),
            ("GPU-AB,0,0", &[2, 1]),
            ("GPU-8932", &[]),
            ("1,-1,0", &[2]),
            ("3", &[]),
            ("NoDevFiles", &[]),
            ("", &[]),
        ];
        for (visible, places) in cases {
            assert_eq!(visible_places(&cards, Some(visible)), places, "{visible}");
        }
    }
}

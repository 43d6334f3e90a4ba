//! What an adapter offers, and how to ask for one.

use std::path::Path;

/// The optional features that shaders may use. The default is WebGPU's baseline: none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// Native 64-bit integers. Without them, each is a pair of `u32`.
    pub int64: bool,
    /// Native doubles, which are used only beside native 64-bit integers. Without them, doubles are emulated.
    pub float64: bool,
    /// Subgroup operations.
    pub subgroups: bool,
}

impl Capabilities {
    /// Every feature.
    pub const ALL: Capabilities = Capabilities { int64: true, float64: true, subgroups: true };
}

/// An adapter, as its driver describes it.
#[derive(Clone, Debug)]
pub struct Adapter {
    /// Its name.
    pub name: String,
    /// The graphics API through which it is reached.
    pub api: String,
    /// Whether it is a program on the CPU.
    pub is_software: bool,
    /// The features that it offers, or those in use once it is open.
    pub capabilities: Capabilities,
}

/// Which device to open, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// Use only WebGPU's default features and limits.
    pub baseline: bool,
    /// Refuse a software GPU.
    pub hardware_only: bool,
}

/// A variable of the environment, and the value to give it before any thread starts, if drivers would otherwise print
/// errors that mean nothing.
///
/// Mesa asks Wayland which GPU has the screen. Without `XDG_RUNTIME_DIR` that cannot work, and it says so on standard
/// error. Only the owner of a process can change its environment safely, so this crate does not.
pub fn quieting_variable() -> Option<(&'static str, &'static str)> {
    const NAME: &str = "NODEVICE_SELECT";
    let is_set = |name| std::env::var_os(name).is_some();
    let has_runtime_folder = std::env::var_os("XDG_RUNTIME_DIR").is_some_and(|path| Path::new(&path).is_absolute());
    // The same part of Mesa serves these choices of the user's, and then does not ask.
    let has_choice = [NAME, "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].into_iter().any(is_set);
    (cfg!(target_os = "linux") && !has_runtime_folder && !has_choice).then_some((NAME, "1"))
}

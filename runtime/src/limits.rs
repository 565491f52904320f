//! Every adjustable limit, with its default.

use std::time::Duration;

const MIB: usize = 1 << 20;

/// What one call may spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Fuel: about one unit for each instruction, plus host calls and their bytes.
    pub fuel: u64,
    /// Wall time, with queueing, starting, sleeping and host calls included.
    pub timeout: Duration,
    /// Bytes in all memories and tables of the instance together.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self::new(50_000_000_000, Duration::from_secs(30), 256 * MIB as u64)
    }
}

impl Limits {
    /// Limits of `fuel` units, `timeout` of wall time and `memory` bytes.
    pub const fn new(fuel: u64, timeout: Duration, memory: u64) -> Self {
        Self { fuel, timeout, memory }
    }
}

/// Limits that the host sets once, for every worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bounds {
    /// Live instances. One takes a slot for each of its memories.
    pub instances: u32,
    /// Instances of one worker.
    pub worker_instances: u32,
    /// The slots that one tenant's instances may take.
    pub tenant_instances: u32,
    /// Bytes in all the instances of one tenant, and in the inputs, answers and bodies that the host holds for it.
    pub tenant_memory: u64,
    /// Running calls of one tenant.
    pub tenant_calls: u32,
    /// Fuel for all the starts of instances that one call causes, apart from the call's own fuel.
    pub start_fuel: u64,
    /// Bytes of a call's input, and of a host call's arguments.
    pub input: usize,
    /// Bytes of a call's output.
    pub output: usize,
    /// Bytes of logs, stdout and stderr kept for a call.
    pub logs: usize,
    /// Calls waiting for one worker.
    pub waiting_calls: usize,
    /// Bytes held by the inputs of one tenant's waiting calls.
    pub waiting_bytes: usize,
    /// Finished calls whose state a session remembers.
    pub finished_calls: usize,
    /// Handles to exported resources that a session may hold in one worker.
    pub handles: usize,
    /// Bytes of a component, as binary or as text.
    pub component: usize,
    /// Bytes of stack that a worker may ask for. Every worker has 512 KiB.
    pub stack: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            instances: 1024,
            worker_instances: 64,
            tenant_instances: 512,
            tenant_memory: 8 << 30,
            tenant_calls: 256,
            start_fuel: Limits::default().fuel,
            input: 64 * MIB,
            output: 64 * MIB,
            logs: 64 << 10,
            waiting_calls: 1024,
            waiting_bytes: 256 * MIB,
            finished_calls: 1024,
            handles: 10_000,
            component: 128 * MIB,
            stack: 16 * MIB,
        }
    }
}

// Typed wrappers over Witcell's host imports. Import the rest of them by name, such as "witcell:host/ui@1.0.0".
// For HTTP there is the global `fetch`, which obeys the plugin's grants.

export * as agent from "./agent.js";
export * as blobs from "./blobs.js";
export * as context from "./context.js";
export { HostError } from "./host.js";
export * as mounts from "./mounts.js";
export { workspace } from "./operations.js";
export { progress } from "./progress.js";
export * as storage from "./storage.js";

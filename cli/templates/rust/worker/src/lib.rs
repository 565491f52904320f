use witcell_guest::{context, log, storage};

witcell_guest::worker!(Worker);

struct Worker;

impl Guest for Worker {
    fn greet(name: String) -> Result<String, String> {
        log::info!("greeting {name}");
        if !context::granted_permissions().contains(&"storage.kv".into()) {
            return Ok(format!("Hello, {name}!"));
        }
        let key = format!("visits/{name}");
        let visits = storage::get::<u64>(&key)?.unwrap_or(0) + 1;
        storage::set(&key, &visits)?;
        Ok(format!("Hello, {name}! This is visit {visits}."))
    }
}

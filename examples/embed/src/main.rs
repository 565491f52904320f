use serde_json::json;

#[tokio::main]
async fn main() -> witcell::Result<()> {
    let host = witcell::Host::open("witcell-data").await?;
    let plugin = host.load("examples/outline").grant("storage.kv").await?;
    let input = json!({ "name": "hello", "markdown": "# Hello\n\nFrom the host." });
    let outcome = plugin.connect().call("document.outline").value(&input).await;
    println!("{} for {} fuel", outcome.result?, outcome.receipt.fuel);
    Ok(())
}

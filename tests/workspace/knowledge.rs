//! The local workspace's knowledge bases.

use serde_json::{Value, json};

use super::{Office, ask, column, says, steward};
use crate::support::Lab;
use crate::support::client::{Client, Door, chunk};

const POLICY: &str = "# 退款政策\n\n购买后七天内可以申请退款，退款将原路返回。\n\n# 配送政策\n\n订单在两天内发货。\n\n\
                      # Returns\n\nWe refunded the Café order.\n\n```sh\n# no heading\n```\n";

impl Office {
    async fn base(&self, settings: Value) -> Value {
        self.create("knowledge.base", json!({ "name": "help", "creation_settings": settings })).await
    }

    /// The arguments that store a new blob in `base`.
    async fn file(&self, base: &Value, name: &str, content: impl AsRef<[u8]>) -> Value {
        let upload = self.client.ok("storage.blob_begin", json!({ "filename": name })).await;
        self.client.ok("storage.blob_chunk", chunk(&upload, content)).await;
        json!({ "kb_uuid": base, "file_id": self.client.ok("storage.blob_commit", upload).await["blob_id"] })
    }

    async fn store(&self, base: &Value, name: &str, content: impl AsRef<[u8]>) -> Value {
        self.ok("knowledge.file.store", self.file(base, name, content).await).await
    }

    async fn find(&self, base: &Value, query: &str) -> Vec<String> {
        let found = self.ok("knowledge.base.retrieve", json!({ "kb_uuid": base, "query": query })).await;
        found.as_array().unwrap().iter().map(|hit| hit["content"][0]["text"].as_str().unwrap().into()).collect()
    }
}

#[tokio::test]
async fn chinese_and_english_are_found_however_the_file_was_saved() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let [refund, delivery, returns] = [
        "# 退款政策\n\n购买后七天内可以申请退款，退款将原路返回。",
        "# 配送政策\n\n订单在两天内发货。",
        "# Returns\n\nWe refunded the Café order.\n\n```sh\n# no heading\n```",
    ];
    for (name, content) in
        [("policy.md", POLICY.into()), ("政策.MD", format!("\u{feff}{}", POLICY.replace('\n', "\r\n")))]
    {
        let base = office.base(json!({})).await;
        assert_eq!(office.store(&base, name, content).await["passages"], 3);
        for (query, expected) in [
            ("退款政策", &[refund, delivery][..]),
            ("退款", &[refund]),
            ("货", &[delivery]),
            ("请问怎么申请退款？", &[refund]),
            ("REFUNDS", &[returns]),
            ("ｃａｆｅ", &[returns]),
            ("\" OR terms:* NEAR(", &[]),
            ("？", &[]),
        ] {
            assert_eq!(office.find(&base, query).await, expected, "{query}");
        }
        let best = json!({ "kb_uuid": base, "query": "退款政策", "retrieval_settings": { "top_k": 1 } });
        let best = office.ok("knowledge.base.retrieve", best).await;
        assert_eq!(column(&column(&best, "metadata"), "document_name"), json!([name]));
    }
}

#[tokio::test]
async fn long_text_is_cut_between_paragraphs_and_keeps_its_heading() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let base = office.base(json!({ "chunk_size": 100 })).await;
    let (first, second) = ("alpha ".repeat(12), "beta ".repeat(14));
    office.store(&base, "a.md", format!("# Topic\n\n{first}\n\n{second}")).await;
    assert_eq!(office.find(&base, "beta").await, [second.trim()]);
    assert_eq!(office.find(&base, "topic").await.len(), 2);
    assert_eq!(office.store(&base, "a.TXT", "# one\n# two").await["passages"], 1);
    assert_eq!(office.store(&base, "b.txt", "字".repeat(250)).await["passages"], 3);
}

#[tokio::test]
async fn a_question_finds_the_sections_under_its_subject() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let base = office.base(json!({})).await;
    let sections = [
        "# 退款政策\n\n## 条件\n\n七天内。",
        "## 流程\n\n联系客服。",
        "# Refund\n\nSeven days.",
        "# How do I get in?\n\nRing.",
    ];
    office.store(&base, "a.md", sections.join("\n\n")).await;
    assert_eq!(office.find(&base, "退款").await, sections[..2]);
    assert_eq!(office.find(&base, "How do I get a refund?").await, [sections[2]]);
    assert_eq!(office.find(&base, "how").await, [sections[3]]);
    let long: String = (0..5000).map(|number| format!("w{number} ")).collect();
    assert_eq!(office.find(&base, &format!("ring {long} refund")).await, [sections[3]]);
}

#[tokio::test]
async fn bases_and_tenants_are_apart_and_deleting_leaves_nothing() {
    let lab = Lab::local();
    let office = Office::new(&lab).await;
    let (base, other) = (office.base(json!({})).await, office.base(json!({})).await);
    assert_eq!(office.find(&base, "tea").await, [""; 0]);
    let file = office.store(&base, "a.txt", "green tea").await["uuid"].take();
    office.store(&other, "b.txt", "black tea").await;
    let search = json!({ "kb_uuid": base, "query": "green" });
    let before = office.ok("knowledge.base.retrieve", search.clone()).await;
    let stranger = Office::in_host(&lab, office.host.tenant("other").unwrap()).await;
    stranger.fails("knowledge.base.retrieve", search.clone(), "not_found").await;
    stranger.store(&stranger.base(json!({})).await, "c.md", POLICY).await;
    // Not even the score tells of it.
    assert_eq!(office.ok("knowledge.base.retrieve", search).await, before);
    assert_eq!(office.find(&base, "tea").await, ["green tea"]);

    office.fails("knowledge.file.delete", json!({ "kb_uuid": other, "file_id": file }), "not_found").await;
    office.ok("knowledge.file.delete", json!({ "kb_uuid": base, "file_id": file })).await;
    assert_eq!(
        (office.find(&base, "tea").await, office.ok("knowledge.file.list", json!({ "kb_uuid": base })).await),
        (vec![], json!([]))
    );
    office.ok("knowledge.base.delete", json!({ "kb_uuid": other })).await;
    let db = rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap();
    assert_eq!(db.query_row("SELECT count(*) FROM passages WHERE tenant = 'default'", [], |row| row.get(0)), Ok(0));
}

#[tokio::test]
async fn what_cannot_be_stored_says_why() {
    let lab = Lab::new();
    let office = Office::with_quotas(&lab, |quotas| quotas.knowledge_total = 1000).await;
    let base = office.base(json!({})).await;
    for (content, code, problem) in [
        (b"caf\xe9".to_vec(), "invalid_input", "not UTF-8 text"),
        (b"%PDF-1.7".to_vec(), "invalid_input", "not UTF-8 text"),
        (b" \n".to_vec(), "invalid_input", "0 passages"),
        (vec![b'x'; (2 << 20) + 1], "invalid_input", "at most 2097152"),
        (vec![b'x'; 900], "application_error", "quota of 1000"),
    ] {
        says(&office.fails("knowledge.file.store", office.file(&base, "a.txt", content).await, code).await, problem);
    }
    assert_eq!(office.ok("knowledge.file.list", json!({ "kb_uuid": base })).await, json!([]));
    office
        .fails(
            "knowledge.base.create",
            json!({ "kb_data": { "name": "a", "knowledge_engine_plugin_id": "a/b" } }),
            "not_found",
        )
        .await;
    office
        .fails(
            "knowledge.base.create",
            json!({ "kb_data": { "name": "a", "retrieval_settings": { "top_k": 0 } } }),
            "invalid_input",
        )
        .await;

    // A blob is its plugin's alone, and reading it needs the permission.
    let (file, folder) = (office.file(&base, "a.txt", "mine").await, steward(&lab, &["knowledge.file.store"]));
    for (grant, code) in [("storage.blob", "not_found"), ("knowledge.file.store", "permission_denied")] {
        let plugin = office.host.load(&folder).grant("knowledge.file.store").grant(grant).await.unwrap();
        let thief = Client::open(plugin.session(), Door::Json).await;
        assert_eq!(ask(&thief, "knowledge.file.store", file.clone()).await["error"]["code"], code);
    }
}

#[tokio::test]
async fn both_stores_stem_alike() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let base = office.base(json!({})).await;
    for text in ["news", "the new one", "generously dying skies", "general"] {
        office.store(&base, "a.txt", text).await;
    }
    for (query, found) in [
        ("new", "the new one"),
        ("news", "news"),
        ("the", "the new one"),
        ("generous", "generously dying skies"),
        ("die", "generously dying skies"),
        ("sky", "generously dying skies"),
    ] {
        assert_eq!(office.find(&base, query).await, [found], "{query}");
    }
}

//! Bearer tokens that are made and revoked while a server runs. Only their hashes are stored.

use std::time::Duration;

use serde::Serialize;
use sha2::{Digest, Sha256};
use witcell_core::ids::{hex, random_bytes};
use witcell_core::{ErrorKind, Host, Result, Role, invalid_request};

use crate::state::control::Control;
use crate::store::TokenRow;
use crate::time;

/// Lets a scanner recognise one, and spares the store a lookup for any other token.
const PREFIX: &str = "wct_";
const MAX_NAME: usize = 128;

/// A stored token, without its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Token {
    /// What it is revoked by.
    pub id: String,
    /// The tenant that it acts for, or `None` for an operator's token, which may act for any.
    pub tenant: Option<String>,
    /// Its role there.
    pub role: Role,
    /// What it is for, in its maker's words.
    pub name: String,
    /// When it was made, in RFC 3339.
    pub created: String,
    /// When it stops working, if it ever does.
    pub expires: Option<String>,
}

/// What a token is to be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewToken {
    /// Its role.
    pub role: Role,
    /// Whether it may act for any tenant, and not only for the one that it is made in.
    pub any_tenant: bool,
    /// What it is for, in at most 128 bytes.
    pub name: String,
    /// How long it works.
    pub lifetime: Option<Duration>,
}

impl NewToken {
    /// One for a single tenant, which never expires.
    pub fn new(role: Role) -> Self {
        Self { role, any_tenant: false, name: String::new(), lifetime: None }
    }
}

impl From<TokenRow> for Token {
    fn from(TokenRow { id, tenant, role, name, created, expires, .. }: TokenRow) -> Self {
        Self { id, tenant, role, name, created: time::text(created), expires: expires.map(time::text) }
    }
}

fn hash(secret: &str) -> String {
    hex(&Sha256::digest(secret))
}

/// Returns the secret, which cannot be had again, and what is stored.
pub async fn create_token(host: &Host, new: NewToken) -> Result<(String, Token)> {
    let control = Control::for_owner(host)?;
    if new.name.len() > MAX_NAME || new.name.contains(char::is_control) {
        return Err(invalid_request(format!("a token's name has at most {MAX_NAME} bytes, and no control characters")));
    }
    let (secret, created) = (format!("{PREFIX}{}", hex(&random_bytes::<32>())), time::now());
    let row = TokenRow {
        id: hex(&random_bytes::<8>()),
        hash: hash(&secret),
        tenant: (!new.any_tenant).then(|| host.state().id.to_string()),
        role: new.role,
        name: new.name,
        created,
        expires: new.lifetime.map(|lifetime| time::later(created, lifetime)),
    };
    control.store.add_token(row.clone()).await.map(|()| (secret, row.into()))
}

/// Those of all tenants, the oldest first. Expired ones stay until they are revoked.
pub async fn tokens(host: &Host) -> Result<Vec<Token>> {
    let mut rows = Control::for_owner(host)?.store.tokens(None).await?;
    rows.sort_by_key(|row| row.created);
    Ok(rows.into_iter().map(Token::from).collect())
}

/// Deletes one by its id.
pub async fn revoke_token(host: &Host, id: &str) -> Result<()> {
    if Control::for_owner(host)?.store.delete_token(id).await? {
        return Ok(());
    }
    // It may be the secret, which is not for a log.
    Err(invalid_request("no token has this id; the list of tokens has their ids").with_kind(ErrorKind::NotFound))
}

/// The token with this secret, unless it has expired or was revoked.
pub async fn find_token(host: &Host, secret: &str) -> Result<Option<Token>> {
    if secret.strip_prefix(PREFIX).is_none_or(|rest| rest.len() != 64) {
        return Ok(None);
    }
    let row = Control::of(&host.state().host).store.tokens(Some(hash(secret))).await?.pop();
    Ok(row.filter(|row| row.expires.is_none_or(|expires| expires > time::now())).map(Token::from))
}

//! API tokens. Only their hashes are stored.

use base64::Engine;
use eddy_snapshots::{Prefix, Store};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::refusal::Result;
use crate::views::TokenView;
use crate::{Refusal, Space};

/// From `viewer` on, each may do all that the one before may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Takes runs and reports on them, and does nothing else.
    Worker,
    /// Reads.
    Viewer,
    /// Starts, cancels and retries work.
    Operator,
    /// Changes stored data, and manages tokens and backups.
    Admin,
}

/// A token has 244 random bits, so a fast hash is enough.
pub(crate) type Hash = [u8; 32];
pub(crate) type Tokens = HashMap<Hash, TokenView>;

pub(crate) fn hash(token: &str) -> Hash {
    Sha256::digest(token).into()
}

pub(crate) fn new_secret() -> String {
    base64::engine::general_purpose::URL_SAFE_NO_PAD
        .encode([uuid::Uuid::new_v4().into_bytes(), uuid::Uuid::new_v4().into_bytes()].concat())
}

pub(crate) fn check_name(name: &str, of: &str) -> Result<()> {
    match name.len() <= 100
        && name.contains(|c: char| c != '.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.@".contains(c))
    {
        true => Ok(()),
        false => Err(Refusal::invalid(format!("that cannot be {of}'s name; use up to 100 letters, digits and `_-.@`"))
            .at("name")),
    }
}

pub(crate) fn load(store: &Store) -> Result<Tokens> {
    store.scan(&Prefix::Token.key()).map(|record| Ok(record?.1)).collect()
}

impl Space {
    pub(crate) fn create_token(&self, name: &str, role: Role, is_for_this_space: bool, by: &str) -> Result<TokenView> {
        check_name(name, "a token")?;
        let secret = format!("eddy_{}", new_secret());
        self.update(|core, now| {
            let mut tokens = self.tokens.write();
            if tokens.values().any(|token| token.name == name) {
                return Err(Refusal::conflict(format!(
                    "there is a token `{name}` already; revoke it, or choose another name"
                ))
                .at("name"));
            }
            let token = TokenView {
                name: name.into(),
                role,
                space: is_for_this_space.then(|| self.name.clone()),
                created_at: now,
                token: None,
            };
            core.changes.put(Prefix::Token.text(name), &(hash(&secret), &token));
            core.audit(by, "create token", name, now);
            tokens.insert(hash(&secret), token.clone());
            Ok(TokenView { token: Some(secret), ..token })
        })
    }

    /// An admin of this space alone cannot revoke a token that is good for all.
    pub(crate) fn revoke_token(&self, name: &str, may_revoke_any: bool, by: &str) -> Result<()> {
        self.update(|core, now| {
            let mut tokens = self.tokens.write();
            let revocable = || tokens.iter().filter(|token| may_revoke_any || token.1.space.is_some());
            let found = revocable().find(|token| token.1.name == name).map(|token| *token.0);
            let hash = found.ok_or_else(|| Refusal::unknown("token", name, revocable().map(|token| &token.1.name)))?;
            tokens.remove(&hash);
            core.changes.delete(Prefix::Token.text(name));
            if !self.users.read().contains_key(name) {
                core.changes.delete(Prefix::Draft.text(name));
            }
            core.audit(by, "revoke token", name, now);
            Ok(())
        })
    }
}

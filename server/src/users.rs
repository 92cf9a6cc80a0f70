//! Who can sign in to the console. Only hashes of their passwords are stored.

use std::collections::BTreeMap;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use eddy_snapshots::{Prefix, Store};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::refusal::{Refusal, Result};
use crate::views::UserView;
use crate::{Role, Space, tokens};

const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 12..=1024;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct User {
    pub view: UserView,
    pub password_hash: String,
}

pub(crate) type Users = BTreeMap<String, User>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UserChange {
    /// For a new user, by default `viewer`.
    role: Option<Role>,
    /// Of 12 characters or more. A new user needs one.
    password: Option<String>,
    /// Refuses a user who is there, or with `false` one who is not.
    is_new: Option<bool>,
}

pub(crate) fn load(store: &Store) -> Result<Users> {
    store
        .scan::<User>(&Prefix::User.key())
        .map(|record| Ok(record.map(|(_, user)| (user.view.name.clone(), user))?))
        .collect()
}

fn hash(password: &str) -> Result<String> {
    Ok(Argon2::default()
        .hash_password(password.as_bytes())
        .map_err(|error| Refusal::invalid(error.to_string()))?
        .to_string())
}

/// Takes as long for a user who does not exist.
pub(crate) fn verify(user: Option<&User>, password: &str) -> bool {
    match user.and_then(|user| PasswordHash::new(&user.password_hash).ok()) {
        Some(known) => Argon2::default().verify_password(password.as_bytes(), &known).is_ok(),
        None => hash(password).is_ok_and(|_| false),
    }
}

impl Space {
    pub(crate) fn put_user(&self, name: &str, change: UserChange, by: &str) -> Result<UserView> {
        tokens::check_name(name, "a user")?;
        if change.role == Some(Role::Worker) {
            return Err(Refusal::invalid("`worker` is a role for tokens; choose viewer, operator or admin").at("role"));
        }
        let too_short = || Refusal::invalid("a password has 12 to 1,024 characters; choose another").at("password");
        let usable = |password: &String| {
            if PASSWORD_LENGTHS.contains(&password.chars().count()) { hash(password) } else { Err(too_short()) }
        };
        let password_hash = change.password.as_ref().map(usable).transpose()?;
        self.update(|core, now| {
            let mut users = self.users.write();
            let known = users.get(name);
            match (known, change.is_new) {
                (Some(_), Some(true)) => {
                    return Err(
                        Refusal::conflict(format!("there is a user `{name}` already; choose another name")).at("name")
                    );
                }
                (None, Some(false)) => return Err(Refusal::unknown("user", name, users.keys())),
                _ => {}
            }
            let role = change.role.or(known.map(|user| user.view.role)).unwrap_or(Role::Viewer);
            let view = UserView { name: name.into(), role, created_at: known.map_or(now, |user| user.view.created_at) };
            let password_hash = password_hash.or(known.map(|user| user.password_hash.clone())).ok_or_else(too_short)?;
            core.audit(by, if known.is_some() { "change user" } else { "add user" }, name, now);
            let user = User { view: view.clone(), password_hash };
            core.changes.put(Prefix::User.text(name), &user);
            users.insert(name.into(), user);
            Ok(view)
        })
    }

    pub(crate) fn remove_user(&self, name: &str, by: &str) -> Result<()> {
        self.update(|core, now| {
            let mut users = self.users.write();
            users.remove(name).ok_or_else(|| Refusal::unknown("user", name, users.keys()))?;
            core.changes.delete(Prefix::User.text(name));
            core.changes.delete(Prefix::Draft.text(name));
            core.audit(by, "remove user", name, now);
            Ok(())
        })
    }
}

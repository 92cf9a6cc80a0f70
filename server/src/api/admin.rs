//! Users, tokens, the record of who did what, and backups.

use std::io::Seek;

use axum::Json;
use axum::body::Body;
use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Routes;
use super::access::Access;
use super::extract::{self, Paging, Query};
use crate::refusal::Result;
use crate::users::UserChange;
use crate::views::{AuditEntry, Changed, Page, TokenView, UserView};
use crate::{Refusal, Role};

pub fn routes(routes: &mut Routes) {
    routes
        .add(Method::GET, "users", users, "Lists the users that this space stores (admin)")
        .gives::<Page<UserView>>(200);
    routes
        .add(Method::PUT, "users/{name}", put_user, "Adds or changes a user (admin)")
        .takes::<UserChange>()
        .gives::<UserView>(200);
    routes.add(Method::DELETE, "users/{name}", remove_user, "Removes a user (admin)").gives::<Changed>(200);
    routes
        .add(Method::GET, "tokens", tokens, "Lists the tokens that this space stores (admin)")
        .gives::<Page<TokenView>>(200);
    routes
        .add(Method::POST, "tokens", create_token, "Makes a token (admin)")
        .takes::<NewToken>()
        .gives::<TokenView>(200);
    routes.add(Method::DELETE, "tokens/{name}", revoke_token, "Revokes a token (admin)").gives::<Changed>(200);
    routes
        .add(Method::GET, "audit", audit, "Lists who started, cancelled or changed what, newest first")
        .query::<Paging>()
        .gives::<Page<AuditEntry>>(200);
    routes
        .add(Method::GET, "backup", backup, "Gives the whole state as one file (admin)")
        .gives_file("application/octet-stream");
}

async fn tokens(access: Access) -> Result<Json<Page<TokenView>>> {
    access.caller.require(Role::Admin)?;
    let mut tokens: Page<TokenView> = access.space.tokens.read().values().cloned().collect();
    tokens.items.sort_by_key(|token| token.created_at);
    Ok(Json(tokens))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    name: String,
    role: Role,
    /// Makes it good for this space alone, by its name.
    space: Option<String>,
}

async fn create_token(access: Access, body: Body) -> Result<Json<TokenView>> {
    access.caller.require(Role::Admin)?;
    let new: NewToken = extract::json(body).await?;
    let own = &access.space.name;
    match &new.space {
        Some(space) if space != own => {
            return Err(Refusal::invalid(format!(
                "this is the space `{own}`; make a token for `{space}` in that space"
            ))
            .at("space"));
        }
        None if access.caller.only.is_some() => {
            return Err(Refusal::new(StatusCode::FORBIDDEN, format!("this token is for `{own}` only; give `space`"))
                .at("space"));
        }
        _ => {}
    }
    access.on_disk(move |space, by| space.create_token(&new.name, new.role, new.space.is_some(), by)).await.map(Json)
}

async fn revoke_token(access: Access) -> Result<Json<Changed>> {
    access.caller.require(Role::Admin)?;
    let (name, may_revoke_any) = (access.target.clone(), access.caller.only.is_none());
    access.on_disk(move |space, by| space.revoke_token(&name, may_revoke_any, by)).await?;
    Ok(Json(Changed { count: 1 }))
}

async fn audit(access: Access, Query(paging): Query<Paging>) -> Result<Json<Page<AuditEntry>>> {
    access.on_disk(move |space, _| space.audit(paging.window()?)).await.map(Json)
}

/// Goes to a file first, so that a slow client never holds the store still.
async fn backup(access: Access) -> Result<impl IntoResponse> {
    access.caller.require(Role::Admin)?;
    let file = access.on_disk(|space, by| {
        space.update(|core, now| core.audit(by, "back up", &space.name, now));
        let mut file = tempfile::tempfile_in(&space.state)?;
        space.store.backup(&file)?;
        file.rewind()?;
        Ok(file)
    });
    extract::file_reply(file.await?)
}

/// A user may use every space, so an admin of one space alone has no say.
fn require_server_admin(access: &Access) -> Result<()> {
    access.caller.require(Role::Admin)?;
    let refused =
        || Refusal::new(StatusCode::FORBIDDEN, "users reach every space, and this token only one; use another token");
    access.caller.only.as_ref().map_or(Ok(()), |_| Err(refused()))
}

async fn users(access: Access) -> Result<Json<Page<UserView>>> {
    require_server_admin(&access)?;
    Ok(Json(access.space.users.read().values().map(|user| user.view.clone()).collect()))
}

async fn put_user(access: Access, body: Body) -> Result<Json<UserView>> {
    require_server_admin(&access)?;
    let (change, name) = (extract::json(body).await?, access.target.clone());
    access.on_disk(move |space, by| space.put_user(&name, change, by)).await.map(Json)
}

async fn remove_user(access: Access) -> Result<Json<Changed>> {
    require_server_admin(&access)?;
    let name = access.target.clone();
    access.on_disk(move |space, by| space.remove_user(&name, by)).await.map(|()| Json(Changed { count: 1 }))
}

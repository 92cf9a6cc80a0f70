//! BigQuery, through its REST API. A job's id follows from the step, so that a restart finds the job again.

mod values;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use eddy_spec::config::{BigQuery, Connection, GCP_PROJECT, Setting};
use eddy_spec::{Dialect, Project, Statement};
use google_cloud_auth::credentials::{self, CacheableResource, Credentials};
use indexmap::IndexMap;
use reqwest::{Method, StatusCode};
use serde_json::{Value as Json, json};
use url::Url;

use super::database::{Queries, Reply, Target};
use super::http::{self, Policy};
use super::{Connections, Patience, Settings, explain, is_private, pause, wait};
use crate::halt::{Halt, Result};

const POLICY: Policy = Policy { retries: 6, is_repeatable: true, max_bytes: 1 << 30 };

pub struct Account {
    client: reqwest::Client,
    endpoint: Url,
    credentials: Credentials,
    project: String,
    location: Option<String>,
    dataset: Option<String>,
    max_bytes_billed: Option<u64>,
}

fn credentials(file: Option<String>, settings: &Settings) -> std::result::Result<Credentials, String> {
    let built = match file.as_deref() {
        None => credentials::Builder::default().build(),
        Some("none") => Ok(credentials::anonymous::Builder::new().build()),
        Some(file) => {
            let bytes = std::fs::read(settings.0.dir.join(file))
                .map_err(|error| format!("`credentials`: cannot read the key file: {error}; give its path"))?;
            let key: Json = serde_json::from_slice(&bytes).unwrap_or_default();
            match key["type"].as_str() {
                Some("service_account") => credentials::service_account::Builder::new(key).build(),
                Some("authorized_user") => credentials::user_account::Builder::new(key).build(),
                Some("external_account") => credentials::external_account::Builder::new(key).build(),
                Some("impersonated_service_account") => credentials::impersonated::Builder::new(key).build(),
                _ => return Err(format!("`credentials`: {file} is not a Google key file; download one as JSON")),
            }
        }
    };
    built.map_err(|error| format!("cannot use the Google credentials: {}; check `credentials`", explain(&error)))
}

impl Account {
    fn new(config: &BigQuery, settings: &Settings) -> std::result::Result<Self, String> {
        let endpoint =
            settings.optional("endpoint", &config.endpoint)?.unwrap_or("https://bigquery.googleapis.com".into());
        let file = settings.optional("credentials", &config.credentials)?;
        let endpoint = endpoint
            .parse()
            .ok()
            .filter(|url: &Url| url.has_host() && (is_private(url) || file.as_deref() == Some("none")));
        Ok(Self {
            client: http::client(Duration::from_secs(120), Vec::new())?,
            endpoint: endpoint.ok_or("`endpoint` is not usable; give an address that starts with https://")?,
            project: settings
                .required("project", config.project.as_ref().unwrap_or(&Setting::of_variable(GCP_PROJECT)))?,
            credentials: credentials(file, settings)?,
            location: settings.optional("location", &config.location)?,
            dataset: settings.optional("dataset", &config.dataset)?,
            max_bytes_billed: config.max_bytes_billed,
        })
    }

    /// For the status `allowed`, it gives the error.
    fn call(
        &self,
        path: &[&str],
        query: &[(&str, Option<&str>)],
        body: Option<&Json>,
        allowed: Option<StatusCode>,
        patience: Patience,
    ) -> Result<Json> {
        let mut url = self.endpoint.clone();
        _ = url
            .path_segments_mut()
            .map(|mut all| _ = all.pop_if_empty().extend(["bigquery", "v2", "projects"]).extend(path));
        url.query_pairs_mut().extend_pairs(query.iter().filter_map(|(name, value)| Some((name, (*value)?))));
        let request = || {
            let signed = wait(patience, self.credentials.headers(Default::default()))?;
            let signed = signed
                .map_err(|error| format!("cannot sign in to Google: {}; check `credentials`", explain(&error)))?;
            let request = self.client.request(if body.is_some() { Method::POST } else { Method::GET }, url.clone());
            let request =
                if let CacheableResource::New { data, .. } = signed { request.headers(data) } else { request };
            Ok(body.into_iter().fold(request, |request, body| {
                request.header("content-type", "application/json").body(body.to_string())
            }))
        };
        let reply = http::send(&request, POLICY, patience)?
            .map_err(|error| format!("cannot reach BigQuery: {}", error.reason))?;
        let json: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
        match reply.status {
            status if Some(status) == allowed => Ok(json),
            status if status.is_success() && json.is_object() => Ok(json),
            status => Err(refusal(&json["error"], status.as_str())),
        }
    }

    fn table(&self, name: &str) -> Result<[String; 3]> {
        let mut parts = name.trim_matches('`').rsplitn(3, '.').map(String::from);
        let (table, dataset) = (parts.next().unwrap_or_default(), parts.next().or(self.dataset.clone()));
        let dataset = dataset.ok_or_else(|| {
            format!("`{name}` names no dataset; write DATASET.{name}, or give the connection a `dataset`")
        })?;
        Ok([parts.next().unwrap_or(self.project.clone()), dataset, table])
    }
}

fn refusal(error: &Json, status: &str) -> Halt {
    let message = error["message"].as_str().unwrap_or(status);
    let remedy = if error.to_string().contains("bytesBilledLimitExceeded") {
        "; query less, or raise `max_bytes_billed`"
    } else {
        ""
    };
    format!("BigQuery: {message}{remedy}").into()
}

/// One step's jobs.
pub struct Jobs {
    account: Arc<Account>,
    id: String,
    count: AtomicUsize,
}

impl Connections {
    /// Nothing for a connection of another kind. `id` is the same for a step after a restart, and else new.
    pub fn bigquery(&self, project: &Project, name: &str, id: impl FnOnce() -> String) -> Result<Option<Jobs>> {
        let Connection::BigQuery(config) = &project.connections[name] else { return Ok(None) };
        Ok(Some(Jobs {
            account: self.shared(project, name, |settings| Account::new(config, settings))?,
            id: id(),
            count: 0.into(),
        }))
    }
}

impl Jobs {
    pub fn query(
        &self,
        statement: Statement,
        into: Option<&str>,
        wants_rows: bool,
        patience: Patience,
    ) -> Result<Reply> {
        let (account, id) = (&self.account, format!("eddy_{}_{}", self.id, self.count.fetch_add(1, Ordering::Relaxed)));
        let mut parameters = IndexMap::new();
        let text = statement.render(|used| {
            let name = format!("p{}", used.position + 1);
            let text = match used.membership {
                _ if used.value.is_null() => return "NULL".into(),
                Some(is_negated) => {
                    let operator = if is_negated { "NOT IN" } else { "IN" };
                    // An empty parameter would need a type.
                    if *used.value == eddy_events::Value::List(Vec::new()) {
                        return format!("{operator} UNNEST([])");
                    }
                    format!("{operator} UNNEST(@{name})")
                }
                None => format!("@{name}"),
            };
            parameters.insert(used.position, values::parameter(&name, used.value));
            text
        });
        let mut query = json!({ "query": text, "useLegacySql": false });
        if !parameters.is_empty() {
            (query["parameterMode"], query["queryParameters"]) = (json!("NAMED"), parameters.into_values().collect());
        }
        account.max_bytes_billed.inspect(|most| query["maximumBytesBilled"] = json!(most.to_string()));
        account
            .dataset
            .as_ref()
            .inspect(|dataset| query["defaultDataset"] = json!({ "projectId": account.project, "datasetId": dataset }));
        if let Some([project, dataset, table]) = into.map(|name| account.table(name)).transpose()? {
            query["destinationTable"] = json!({ "projectId": project, "datasetId": dataset, "tableId": table });
            query["writeDisposition"] = json!("WRITE_TRUNCATE");
        }
        let mut job = json!({ "jobReference": { "projectId": account.project, "jobId": id }, "configuration": { "query": query } });
        account.location.as_ref().inspect(|location| job["jobReference"]["location"] = json!(location));

        let mut location = account.location.clone();
        let made = account.call(&[&account.project, "jobs"], &[], Some(&job), Some(StatusCode::CONFLICT), patience);
        let result = made.and_then(|made| {
            // As `Already Exists: Job PROJECT:LOCATION.ID`.
            let named = made["error"]["message"]
                .as_str()
                .and_then(|message| message.split_once(&format!(".{id}"))?.0.rsplit(':').next());
            location = location.take().or(named.filter(|name| !name.contains(' ')).map(String::from));
            self.await_job(&id, made, &mut location, patience)?;
            self.results(&id, location.as_deref(), wants_rows && into.is_none(), patience)
        });
        // A job outlives a stop of the server, to be found again; one that is out of time or cancelled does not.
        if result.is_err() && patience().is_err_and(|halt| halt != Halt::Interrupted) {
            let until = std::time::Instant::now() + Duration::from_secs(5);
            let briefly = || if std::time::Instant::now() < until { Ok(()) } else { Err(Halt::Interrupted) };
            _ = account.call(
                &[&account.project, "jobs", &id, "cancel"],
                &[("location", location.as_deref())],
                Some(&json!({})),
                None,
                &briefly,
            );
        }
        result
    }

    fn await_job(&self, id: &str, mut job: Json, location: &mut Option<String>, patience: Patience) -> Result<()> {
        let mut interval = Duration::from_millis(50);
        loop {
            *location = job["jobReference"]["location"].as_str().map(String::from).or(location.take());
            match &job["status"] {
                status if status["errorResult"].is_object() => {
                    return Err(refusal(&status["errorResult"], "the job failed"));
                }
                status if status["state"] == "DONE" => return Ok(()),
                _ => pause(patience, interval)?,
            }
            job = self.account.call(
                &[&self.account.project, "jobs", id],
                &[("location", location.as_deref())],
                None,
                None,
                patience,
            )?;
            interval = Duration::from_secs(5).min(interval * 3 / 2);
        }
    }

    fn results(&self, id: &str, location: Option<&str>, wants_rows: bool, patience: Patience) -> Result<Reply> {
        let (mut table, mut fields, mut token) = (None, Json::Null, None::<String>);
        loop {
            let query = [
                ("location", location),
                ("pageToken", token.as_deref()),
                ("maxResults", (!wants_rows).then_some("0")),
                ("formatOptions.useInt64Timestamp", Some("true")),
            ];
            let page = self.account.call(&[&self.account.project, "queries", id], &query, None, None, patience)?;
            if page["jobComplete"] == false {
                pause(patience, Duration::from_millis(200))?;
                continue;
            }
            let changed_rows = page["numDmlAffectedRows"].as_str().and_then(|count| count.parse().ok());
            if table.is_none() && wants_rows && changed_rows.is_none() && page["schema"]["fields"][0].is_object() {
                fields = page["schema"]["fields"].clone();
                table = Some(values::builder(&fields));
            }
            table.iter_mut().for_each(|table| values::push_rows(table, &fields, &page["rows"]));
            token = page["pageToken"].as_str().filter(|token| table.is_some() && !token.is_empty()).map(String::from);
            if token.is_none() {
                return Ok(Reply { table: table.map(|table| table.finish()), changed_rows: changed_rows.unwrap_or(0) });
            }
        }
    }
}

impl Queries for Jobs {
    fn dialect(&self) -> Dialect {
        Dialect::BigQuery
    }

    fn run(&self, statement: Statement, patience: Patience) -> Result<Reply> {
        self.query(statement, None, true, patience)
    }

    fn find_table(&self, name: &str, patience: Patience) -> Result<Target> {
        let [project, dataset, table] = self.account.table(name)?;
        let found = self.account.call(
            &[&project, "datasets", &dataset, "tables", &table],
            &[],
            None,
            Some(StatusCode::NOT_FOUND),
            patience,
        )?;
        let fields = found["schema"]["fields"].as_array().into_iter().flatten();
        let columns =
            fields.map(|field| (field["name"].as_str().unwrap_or_default().into(), values::type_name(field).into()));
        Ok(Target { name: name.into(), columns: columns.collect() })
    }
}

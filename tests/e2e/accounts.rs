//! Providers that take an account in place of a key: a ChatGPT plan, and Google Cloud.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use parking_lot::Mutex;
use ring::{digest, rand::SystemRandom, signature};

use crate::support::{site::*, *};

const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";

/// The key, and its PEM.
fn rsa_key(home: &Home) -> (signature::RsaKeyPair, String) {
    let pem = home
        .run_program("openssl", &["genpkey", "-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048"])
        .exited(0)
        .stdout;
    let der =
        base64::prelude::BASE64_STANDARD.decode(pem.lines().filter(|line| !line.starts_with('-')).collect::<String>());
    (signature::RsaKeyPair::from_pkcs8(&der.unwrap()).unwrap(), pem)
}

fn fields(query: &str) -> HashMap<String, String> {
    reqwest::Url::parse(&format!("a:?{query}")).unwrap().query_pairs().into_owned().collect()
}

/// OpenAI's side of a sign-in.
#[derive(Default)]
struct Issuer {
    /// The query of the page that the user was sent to.
    asked: HashMap<String, String>,
    /// How many tokens it has given. Only the last refresh token works.
    issued: u32,
    lifetime: u32,
    /// Fields that replace those of its answer, or of the identity token's claims.
    mistakes: Value,
}

impl Issuer {
    fn answer(&mut self, visit: &Visit, key: &signature::RsaKeyPair) -> Served {
        let public = signature::RsaPublicKeyComponents::<Vec<u8>>::from(key.public());
        let form = fields(&visit.body);
        let is_granted = || match form["grant_type"].as_str() {
            "refresh_token" => form["refresh_token"] == format!("made-up-refresh-{}", self.issued),
            _ => {
                BASE64.encode(digest::digest(&digest::SHA256, form["code_verifier"].as_bytes()))
                    == self.asked["code_challenge"]
            }
        };
        match visit.path.as_str() {
            "/.well-known/openid-configuration" => {
                data(json!({ "jwks_uri": visit.address("/keys"), "revocation_endpoint": visit.address("/revoke") }))
            }
            "/keys" => data(json!({ "keys": [{ "n": BASE64.encode(public.n), "e": BASE64.encode(public.e) }] })),
            "/revoke" => status(200, ""),
            "/api/accounts/oauth/token" if form["client_id"] == "issued-client" && is_granted() => {
                self.grant(visit, key)
            }
            _ => status(400, data(json!({ "error": "invalid_grant" }))),
        }
    }

    fn grant(&mut self, visit: &Visit, key: &signature::RsaKeyPair) -> Served {
        self.issued += 1;
        let or = |field: &str, right: &str| self.mistakes[field].as_str().unwrap_or(right).to_owned();
        let claims = json!({ "iss": visit.address(""), "aud": [or("aud", "issued-client")], "nonce": or("nonce", &self.asked["nonce"]), "exp": 1_u64 << 40 });
        let (message, mut signed) = (format!("e30.{}", BASE64.encode(claims.to_string())), vec![0; 256]);
        key.sign(&signature::RSA_PKCS1_SHA256, &SystemRandom::new(), or("signed", &message).as_bytes(), &mut signed)
            .unwrap();
        data(json!({
            "access_token": format!("made-up-access-{}", self.issued), "refresh_token": format!("made-up-refresh-{}", self.issued),
            "expires_in": self.lifetime, "scope": or("scope", PLAN_SCOPE), "id_token": format!("{message}.{}", BASE64.encode(signed)),
        }))
    }
}

struct Plan {
    home: Home,
    site: Site,
    issuer: Arc<Mutex<Issuer>>,
}

impl Plan {
    fn new(lifetime: u32) -> Self {
        let (mut home, issuer) =
            (Home::new([("a", "apple\n")]), Arc::new(Mutex::new(Issuer { lifetime, ..Issuer::default() })));
        let (key, shared) = (rsa_key(&home).0, Arc::clone(&issuer));
        let site = Site::start(move |visit| shared.lock().answer(visit, &key));
        let models =
            json!([{ "slug": "hidden", "visibility": "hide" }, { "slug": "gpt-6.2-sol", "visibility": "list" }]);
        home.model.page("/v1/models", json!({ "models": models }));
        home.variables.push(("BROWSER", "true".into()));
        let options = json!({ "baseURL": format!("{}/v1", home.model.origin), "authURL": site.origin });
        Self {
            home: home.with_settings(json!({ "model": "chatgpt", "provider": { "chatgpt": { "options": options } } })),
            site,
            issuer,
        }
    }

    /// The user's part is played by handing over the address that the browser ends at. Returns the exit code.
    fn sign_in(&self) -> Option<i32> {
        let mut login = self.home.start(&["auth", "login", "chatgpt", "--no-keyring"]);
        let mut said = BufReader::new(login.0.stderr.take().unwrap()).lines();
        let asked = fields(said.next().unwrap().unwrap().split(['?', '>']).nth(1).unwrap());
        self.issuer.lock().asked = asked.clone();
        for state in ["forged", &asked["state"]] {
            let address = format!("{}?code=c&client_id=issued-client&state={state}", asked["redirect_uri"]);
            self.home.run(&["run", &format!("/auth chatgpt {address}")]).exited(0);
        }
        login.exit_code()
    }
}

#[test]
fn a_chatgpt_plan_serves_after_a_sign_in_under_our_own_name() {
    let plan = Plan::new(3600);
    let (home, asked) = (&plan.home, |field: &str| plan.issuer.lock().asked[field].clone());
    assert_has(home.run(&["run", "Go."]).exited(2).stderr, "pairls auth login chatgpt");
    assert_eq!(plan.sign_in(), Some(0));
    assert_eq!([asked("client_id"), asked("agent_name_hint")], ["dynamic_agent_client", "pairls"]);

    let results = home.turn([read("a").and(bash("echo made-up-access-$((0 + 1))")), say("Done.")]);
    assert_lacks(&results[1], "made-up-access-1");
    let request = home.model.last_request();
    assert_has(home.model.last_head(), "bearer made-up-access-1");
    assert_eq!(
        [&request["model"], &request["tools"][0]["type"], &request["input"][1]["namespace"]],
        ["gpt-6.2-sol", "namespace", "pairls"]
    );
    assert_eq!((request.get("max_output_tokens"), &request["store"]), (None, &json!(false)));

    home.turn([Reply::refusal(401, "", json!("expired")), say("Done.")]);
    assert_has(home.model.last_head(), "bearer made-up-access-2");
    home.model.script([Reply::refusal(
        429,
        "",
        json!({ "message": "No.", "code": "subscription_sharing_usage_limit_exceeded" }),
    )]);
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "chatgpt.com/settings/usage");

    home.run(&["auth", "logout", "chatgpt"]).exited(0);
    assert_has(&plan.site.visits().last().unwrap().body, "token=made-up-refresh-2");
    let host = asked("ext_agent_host_id");
    assert_eq!(plan.sign_in(), Some(0));
    assert_eq!([asked("client_id"), asked("ext_agent_host_id")], ["issued-client".to_owned(), host]);
}

#[test]
fn processes_that_renew_a_sign_in_together_use_its_token_once() {
    let plan = Plan::new(0);
    plan.sign_in();
    plan.issuer.lock().lifetime = 3600;
    for running in [(); 3].map(|()| plan.home.start(&["run", "Go."])) {
        running.finish().exited(0);
    }
    assert_eq!(plan.issuer.lock().issued, 2);
}

#[test]
fn a_sign_in_that_is_not_ours_or_lacks_the_plan_stores_nothing() {
    let plan = Plan::new(3600);
    for field in ["aud", "nonce", "signed", "scope"] {
        plan.issuer.lock().mistakes = json!({ field: "other" });
        assert_eq!(plan.sign_in(), Some(1), "{field}");
    }
    assert_has(plan.home.run(&["auth", "list"]).stdout, "No keys");
}

#[test]
fn vertex_serves_gemini_and_claude_with_googles_default_credentials() {
    let (key, pem) = rsa_key(&Home::new([]));
    let google = Site::start(move |visit| {
        let form = fields(&visit.body);
        let is_signed =
            form.get("assertion").and_then(|token| token.rsplit_once('.')).is_some_and(|(message, signed)| {
                let public = signature::UnparsedPublicKey::new(&signature::RSA_PKCS1_2048_8192_SHA256, key.public());
                public.verify(message.as_bytes(), &BASE64.decode(signed).unwrap()).is_ok()
            });
        let is_known = is_signed || form.get("refresh_token").is_some_and(|token| token == "made-up");
        if is_known { data(json!({ "access_token": "made-up-token" })) } else { status(400, "") }
    });
    let user = json!({ "type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "made-up", "quota_project_id": "mine" });
    let robot =
        json!({ "type": "service_account", "client_email": "a@b.test", "private_key": pem, "project_id": "mine" });
    for (mut login, id, method) in [
        (user, "gemini-4-carbon", "google/models/gemini-4-carbon:streamgeneratecontent"),
        (robot, "claude-haiku-4-5@20251001", "anthropic/models/claude-haiku-4-5@20251001:streamrawpredict"),
    ] {
        let home = Home::with_provider(
            &format!("vertex/{id}"),
            "",
            &json!({ "options.apiKey": null, "options.location": "eu" }),
        );
        assert_has(home.run(&["run", "Go."]).exited(2).stderr, "gcloud auth application-default login");
        login["token_uri"] = google.at("/token").into();
        home.write("../.config/gcloud/application_default_credentials.json", login.to_string());
        assert_has(home.turn_with(&["Go."], [read("a"), say("Done.")]).stderr, "$0.0");
        assert_has(home.model.last_head(), &format!("post /v1/projects/mine/locations/eu/publishers/{method}"));
        assert_has(home.model.last_head(), "bearer made-up-token");
        assert_eq!(home.model.last_request().get("model"), None);
    }
}

//! JSON Web Tokens that are signed with RS256.

use std::time::SystemTime;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use ring::{
    rand::SystemRandom,
    signature::{RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents},
};
use serde_json::Value;

/// In seconds since 1970.
pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// `key` is PKCS #8, in PEM.
pub(crate) fn sign(claims: &Value, key: &str) -> Option<String> {
    let key: String = key.lines().filter(|line| !line.starts_with("-----")).collect();
    let key = RsaKeyPair::from_pkcs8(&BASE64_STANDARD.decode(key).ok()?).ok()?;
    let parts = [r#"{"alg":"RS256","typ":"JWT"}"#, &claims.to_string()].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
    let (message, mut signature) = (parts.join("."), vec![0; key.public().modulus_len()]);
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature).ok()?;
    Some(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}

/// The claims of a token that one of a set of JSON Web Keys has signed.
pub(crate) fn verified_claims(token: &str, key_set: &Value) -> Option<Value> {
    let decoded = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).ok();
    let (message, signature) = token.rsplit_once('.')?;
    let signature = decoded(signature)?;
    key_set["keys"].as_array()?.iter().find_map(|key| {
        let key = RsaPublicKeyComponents { n: decoded(key["n"].as_str()?)?, e: decoded(key["e"].as_str()?)? };
        key.verify(&RSA_PKCS1_2048_8192_SHA256, message.as_bytes(), &signature).ok()
    })?;
    serde_json::from_slice(&decoded(message.split_once('.')?.1)?).ok()
}

//! Where the model that embeds text comes from.

use std::path::PathBuf;

use pairls_config::Locations;

use crate::{
    Error,
    client::Listener,
    local::{
        self,
        download::{self, Remote},
    },
};

const NAME: &str = "all-MiniLM-L6-v2";
const REVISION: &str = "sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
const FILES: [Remote; 3] = [
    Remote {
        name: "config.json",
        bytes: 612,
        sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
    },
    Remote {
        name: "tokenizer.json",
        bytes: 466_247,
        sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    Remote {
        name: "model.safetensors",
        bytes: 90_868_376,
        sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    },
];

pub struct EmbeddingModel {
    pub folder: PathBuf,
    /// `None` for a folder of the user's.
    address: Option<String>,
}

impl EmbeddingModel {
    pub fn new(locations: &Locations, own_folder: Option<&str>) -> Self {
        let Some(own) = own_folder else {
            let address = download::address(&locations.environment, REVISION);
            return Self { folder: locations.folders.cache.join("models").join(NAME), address: Some(address) };
        };
        let folder =
            own.strip_prefix("~/").map_or_else(|| locations.project.join(own), |rest| locations.home().join(rest));
        Self { folder, address: None }
    }

    pub fn needs_download(&self) -> bool {
        self.address.is_some() && !FILES.iter().all(|file| self.folder.join(file.name).exists())
    }

    pub async fn download(&self, listener: Listener<'_>) -> Result<(), Error> {
        let Some(address) = self.address.as_ref().filter(|_| self.needs_download()) else { return Ok(()) };
        let _lock = local::lock(&self.folder, listener)
            .await
            .map_err(|error| Error::fatal(format!("cannot write in {}: {error}", self.folder.display())))?;
        download::all(address, &FILES, &self.folder, 0, listener).await
    }
}

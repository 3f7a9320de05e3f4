//! A certificate for loopback, from an authority made up on the spot.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tempfile::NamedTempFile;

pub(super) struct Tls {
    pub(super) config: Arc<ServerConfig>,
    pub(super) authority: NamedTempFile,
}

impl Tls {
    pub(super) fn new() -> Self {
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.distinguished_name.push(DnType::CommonName, "Scripted authority");
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();

        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new(["127.0.0.1".into(), "localhost".into()]).unwrap();
        let chain = vec![leaf.signed_by(&key, &root).unwrap().into()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        #[expect(deprecated, reason = "the other provider, aws-lc, would need a C++ build")]
        let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap();

        let authority = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile().unwrap();
        fs::write(&authority, root.pem()).unwrap();
        Self { config: Arc::new(config), authority }
    }
}

//! Checks a PostgreSQL server's certificate.
//!
//! The commands in PostgreSQL's manual make certificates that rustls refuses and libpq takes: one that is its own
//! authority, ones of X.509 version 1, and ones that have their name only as the common name. These are accepted
//! here, but only under the operator's own `sslrootcert`. All else is left to rustls.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use witcell_core::Result;
use x509_cert::Certificate;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName};

/// Between a certificate of version 1 and its root.
const MAX_INTERMEDIATES: usize = 4;

#[derive(Debug)]
pub(crate) enum Trust {
    Anyone,
    System(RootCertStore),
    Own { store: RootCertStore, roots: Vec<Certificate>, checks_name: bool },
}

impl Trust {
    pub fn own(roots: Vec<CertificateDer<'static>>, checks_name: bool) -> Result<Self, Error> {
        let mut store = RootCertStore::empty();
        roots.iter().try_for_each(|root| store.add(root.clone()))?;
        Ok(Self::Own { store, roots: roots.iter().map(parse).collect::<Result<_, _>>()?, checks_name })
    }
}

#[derive(Debug)]
pub(crate) struct Verifier {
    pub trust: Trust,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let strict = || ParsedCertificate::try_from(server);
        let chain = |store| {
            verify_server_cert_signed_by_trust_anchor(&strict()?, store, intermediates, now, self.algorithms.all)
        };
        match &self.trust {
            Trust::Anyone => {}
            Trust::System(store) => chain(store).and_then(|()| verify_server_name(&strict()?, name))?,
            Trust::Own { store, roots, checks_name } => {
                let (leaf, others) = (parse(server)?, intermediates.iter().map(parse).collect::<Result<Vec<_>, _>>()?);
                // Only rustls knows how to apply those.
                let is_lenient = !roots.iter().chain(&others).any(has::<NameConstraints>);
                let is_own_root = leaf.tbs_certificate.issuer == leaf.tbs_certificate.subject && roots.contains(&leaf);
                if is_lenient && (is_own_root || leaf.tbs_certificate.extensions.is_none()) {
                    check_time(&leaf, now)?;
                    if !is_own_root {
                        self.check_issuers(&leaf, &others, roots, now)?;
                    }
                } else {
                    chain(store)?;
                }
                if *checks_name && is_lenient && goes_by_common_name(&leaf, name) {
                    check_common_name(&leaf, name)?;
                } else if *checks_name {
                    verify_server_name(&strict()?, name)?;
                }
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let of_scheme = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = of_scheme.map_or(&[][..], |(_, algorithms)| algorithms);
        match has_signed(&parse(server)?, algorithms, message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(&parse(server)?).ok_or(CertificateError::BadEncoding)?;
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    fn check_issuers(
        &self,
        leaf: &Certificate,
        intermediates: &[Certificate],
        roots: &[Certificate],
        now: UnixTime,
    ) -> Result<(), Error> {
        let mut subject = leaf;
        for below in 0..=MAX_INTERMEDIATES {
            let signed = subject.tbs_certificate.to_der().map_err(|_| CertificateError::BadEncoding)?;
            let is_issuer = |issuer: &&Certificate| {
                issuer.tbs_certificate.subject == subject.tbs_certificate.issuer
                    && check_time(issuer, now).is_ok()
                    && has_signed(issuer, self.algorithms.all, &signed, subject.signature.raw_bytes())
            };
            // A root of version 1 cannot say that it is an authority.
            let mut own = roots.iter().filter(is_issuer);
            if own.any(|root| root.tbs_certificate.extensions.is_none() || may_issue(root, below)) {
                return Ok(());
            }
            let next = intermediates.iter().filter(is_issuer).find(|issuer| may_issue(issuer, below));
            subject = next.ok_or(CertificateError::UnknownIssuer)?;
        }
        Err(CertificateError::UnknownIssuer.into())
    }
}

/// Whether it is an authority that may have `below` other authorities under it, and has no other restriction.
fn may_issue(issuer: &Certificate, below: usize) -> bool {
    let fields = &issuer.tbs_certificate;
    let is_authority = matches!(fields.get::<BasicConstraints>(), Ok(Some((_, it)))
        if it.ca && it.path_len_constraint.is_none_or(|most| below <= most.into()));
    let may_sign = fields.get::<KeyUsage>().is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()));
    let mut critical = fields.extensions.iter().flatten().filter(|extension| extension.critical);
    let is_understood = critical.all(|extension| [BasicConstraints::OID, KeyUsage::OID].contains(&extension.extn_id));
    is_authority && may_sign && is_understood && !has::<ExtendedKeyUsage>(issuer)
}

fn has<T: AssociatedOid>(certificate: &Certificate) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().any(|extension| extension.extn_id == T::OID)
}

fn check_time(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate.validity;
    match now.as_secs() {
        now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// The common name counts only if no alternative name is of the host's kind.
fn goes_by_common_name(leaf: &Certificate, host: &ServerName<'_>) -> bool {
    let is_of_its_kind = |name: &GeneralName| match host {
        ServerName::IpAddress(_) => matches!(name, GeneralName::IpAddress(_)),
        _ => matches!(name, GeneralName::DnsName(_)),
    };
    let names = leaf.tbs_certificate.get::<SubjectAltName>();
    names.is_ok_and(|names| names.is_none_or(|(_, names)| !names.0.iter().any(is_of_its_kind)))
}

/// A leading `*.` stands for one label.
fn check_common_name(leaf: &Certificate, host: &ServerName<'_>) -> Result<(), CertificateError> {
    let mut attributes = leaf.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let name = attributes.find(|attribute| attribute.oid == COMMON_NAME).map(|attribute| attribute.value.value());
    let (name, text) = (String::from_utf8_lossy(name.unwrap_or_default()), host.to_str());
    let fits = match (name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) => {
            text.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => name.eq_ignore_ascii_case(&text),
    };
    let mismatch =
        || CertificateError::NotValidForNameContext { expected: host.to_owned(), presented: vec![name.into()] };
    if fits { Ok(()) } else { Err(mismatch()) }
}

fn has_signed(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let Some(key) = public_key(signer) else { return false };
    let Ok(key) = webpki::RawPublicKeyEntity::try_from(&key) else { return false };
    algorithms.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
}

fn public_key(certificate: &Certificate) -> Option<SubjectPublicKeyInfoDer<'static>> {
    certificate.tbs_certificate.subject_public_key_info.to_der().ok().map(Into::into)
}

fn parse(certificate: &CertificateDer<'_>) -> Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

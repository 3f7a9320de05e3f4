//! What went wrong with a request, in every provider's spelling, and whether trying again can help.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// How long the provider asked us to wait.
    pub(crate) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The link or the server failed, and may not next time.
    Transient,
    RateLimited,
    OutOfMoney,
    Unauthorized,
    /// The history does not fit the model's context.
    Overflow,
    /// The provider no longer accepts the reasoning in the history.
    ReasoningRejected,
    /// The provider or the model does not take an image in the history.
    ImageRejected,
    /// The model or a filter declined to answer.
    Refused,
    /// The same request would fail the same way.
    Permanent,
}

const MESSAGE_LIMIT: usize = 2000;

/// Codes and words outrank the status. The first row that matches decides.
const SIGNS: &[(ErrorKind, &[&str])] = &[
    (
        ErrorKind::OutOfMoney,
        &[
            "insufficient_quota",
            "credit_balance",
            "credit balance",
            "billing_not_active",
            "billing_error",
            "usage_limit_exceeded",
            "spend_limit",
            "spend limit",
            "perday",
        ],
    ),
    (
        ErrorKind::Overflow,
        &[
            "context_length_exceeded",
            "exceed_context_size_error",
            "request_too_large",
            "request too large",
            "exceeds the context window",
            "prompt is too long",
            "exceed context limit",
            "maximum context length",
            "exceeds the available context size",
            "exceeds the maximum number of tokens",
            "input is too long",
            "maximum prompt length",
            "reduce the length of the messages",
            "greater than the context length",
            "longer than the model's context length",
        ],
    ),
    (
        ErrorKind::ReasoningRejected,
        &[
            "invalid_encrypted_content",
            "could not be verified",
            "item with id",
            "provided without its required",
            "in `thinking` block",
            "`redacted_thinking` block",
            "bound to a different conversation",
            "thought signature",
            "thought_signature",
            "in `search_result` block",
            // The id of a web search that was put off, and that a message then cut from its result.
            "srvtoolu_",
        ],
    ),
    (
        ErrorKind::ImageRejected,
        &[
            "invalid_image",
            "invalid_base64_image",
            "image_too_large",
            "image_too_small",
            "image_file_too_large",
            "image_content_policy_violation",
            "unsupported_image_media_type",
            "empty_image_file",
            ".image.source.",
            "image_parse_error",
            "image_dimensions_too_large",
            "media_processing_failed",
            "could not process image",
            "image input is not supported",
            "support image",
            "unknown variant `image_url`",
            "not a multimodal model",
        ],
    ),
    (ErrorKind::Refused, &["invalid_prompt", "cyber_policy", "bio_policy", "misalignment_policy_violation"]),
    (ErrorKind::RateLimited, &["rate_limit", "slow_down", "ramp_limit_exceeded", "too_many_requests"]),
];

/// How providers name the place of a fault in a tool, and how llama.cpp says that it can make no grammar of one.
const TOOL_SIGNS: [&str; 6] =
    ["input_schema", "schema for function", "function_declarations", "tools[", "schema conversion", "parse grammar"];

/// For an error inside a stream, which has no status of its own.
const STREAM_SIGNS: &[(ErrorKind, &[&str])] = &[
    (ErrorKind::Unauthorized, &["authentication_error", "permission_error", "invalid_api_key"]),
    (ErrorKind::Permanent, &["invalid_request_error", "not_found_error", "model_not_found", "data_residency_mismatch"]),
];

impl Error {
    /// Whether a request that held a schema may well pass without it.
    pub fn blames_format(&self) -> bool {
        self.kind == ErrorKind::Permanent && ["schema", "format", "grammar"].iter().any(|it| self.message.contains(it))
    }

    /// Whether a request may well pass with fewer tools.
    pub fn blames_tools(&self) -> bool {
        self.kind == ErrorKind::Permanent && TOOL_SIGNS.iter().any(|sign| self.message.contains(sign))
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    pub(crate) fn refused(explanation: &str) -> Self {
        let separator = if explanation.is_empty() { "" } else { ": " };
        Self::new(ErrorKind::Refused, format!("the model refused to answer{separator}{explanation}"))
    }

    pub(crate) fn unknown_ending(reason: &str) -> Self {
        Self::new(ErrorKind::Permanent, format!("the provider ended the reply early, with the reason `{reason}`"))
    }

    /// A reply that is not a stream.
    pub(crate) fn from_response(url: &str, status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let is_report = status >= 300 || serde_json::from_str(body).is_ok_and(|json: Value| !json["error"].is_null());
        let mut error = match is_report {
            true => Self::from_report(Some(status), body),
            false => Self::new(ErrorKind::Permanent, "a document, where a stream of events was due"),
        };
        error.message = format!("{url} answered {status}: {}", error.message);
        error.retry_after = requested_wait(header("retry-after-ms"), header("retry-after")).or(error.retry_after);
        match (error.kind, header("x-should-retry")) {
            (ErrorKind::Transient | ErrorKind::RateLimited, Some("false")) => error.kind = ErrorKind::Permanent,
            (ErrorKind::Permanent, Some("true")) => error.kind = ErrorKind::Transient,
            _ => {}
        }
        error.message += match (error.kind, status) {
            (ErrorKind::Unauthorized, _) => "\nCheck the provider's key.",
            (ErrorKind::Permanent, 200..400 | 404 | 405) => {
                "\nCheck the model, and the provider's base_url and wire_api."
            }
            _ => "",
        };
        error
    }

    /// An error event in a stream that began well.
    pub(crate) fn from_event(event: &str) -> Self {
        let mut error = Self::from_report(None, event);
        error.message = format!("the provider reported an error: {}", error.message);
        error
    }

    fn from_report(status: Option<u16>, body: &str) -> Self {
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        let outer = parsed.get(0).unwrap_or(&parsed);
        let report = outer.get("error").filter(|error| !error.is_null()).unwrap_or(outer);
        let mut message = report["message"].as_str().or(report.as_str()).unwrap_or(body).trim().to_owned();
        if let Some(upstream) = report["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));

        let words = body.to_lowercase();
        let sign = |signs: &[(ErrorKind, &[&str])]| {
            signs.iter().find(|(_, signs)| signs.iter().any(|sign| words.contains(sign))).map(|(kind, _)| *kind)
        };
        let status = status.filter(|status| *status >= 300).map(u64::from).or(report["code"].as_u64());
        let kind = sign(SIGNS).unwrap_or_else(|| match status {
            Some(402) => ErrorKind::OutOfMoney,
            Some(401 | 403) => ErrorKind::Unauthorized,
            Some(413) => ErrorKind::Overflow,
            Some(429) => ErrorKind::RateLimited,
            Some(408 | 409 | 500..600) => ErrorKind::Transient,
            Some(300..500) => ErrorKind::Permanent,
            _ => sign(STREAM_SIGNS).unwrap_or(ErrorKind::Transient),
        });
        let message = if message.is_empty() { "no reason was given".to_owned() } else { message };
        Self { kind, message, retry_after: wait_in_words(&words) }
    }

    /// A request that got no answer, or whose answer broke off.
    pub(crate) fn from_transport(url: &str, error: &reqwest::Error, idle_timeout: Duration) -> Self {
        let mut cause: &dyn std::error::Error = error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        // reqwest's own text has the query, which can hold a key.
        let cause = cause.to_string().replace(error.url().map_or(url, |url| url.as_str()), url);
        if cause.contains("certificate") {
            let remedy = "If its authority is your own, name that in SSL_CERT_FILE.";
            Self::new(ErrorKind::Permanent, format!("cannot trust {url}: {cause}\n{remedy}"))
        } else if error.is_connect() {
            Self::transient(format!("cannot connect to {url}: {cause}"))
        } else if error.is_timeout() {
            Self::transient(format!("{url} was silent for {idle_timeout:?} (stream_idle_timeout_ms)"))
        } else {
            Self::transient(format!("the connection to {url} broke: {cause}"))
        }
    }
}

fn seconds(number: &str, scale: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * scale).ok()
}

fn requested_wait(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let until =
        |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    milliseconds
        .and_then(|number| seconds(number, 1e-3))
        .or_else(|| seconds_or_date.and_then(|text| seconds(text, 1.0).or_else(|| until(text))))
}

/// "Please try again in 1.5s", "in 20ms" or "in 1h7m12s".
fn wait_in_words(words: &str) -> Option<Duration> {
    let (_, mut rest) = ["try again in ", "retry in "].iter().find_map(|lead| words.split_once(lead))?;
    let scales = [("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let terms = std::iter::from_fn(|| {
        let (number, unit) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (after, scale) = scales.iter().find_map(|(name, it)| Some((unit.trim_start().strip_prefix(name)?, *it)))?;
        rest = after;
        seconds(number, scale)
    });
    terms.reduce(Duration::saturating_add)
}

#[cfg(test)]
mod tests {
    use ErrorKind::*;

    use super::*;

    fn answered(status: u16, headers: &[(&'static str, &str)], body: &str) -> Error {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        Error::from_response("URL", status, &headers, body)
    }

    #[test]
    fn words_outrank_the_status() {
        for (status, body, kind) in [
            (429, r#"{"error":{"code":"insufficient_quota","message":"m"}}"#, OutOfMoney),
            (400, r#"{"type":"error","error":{"message":"Your credit balance is too low"}}"#, OutOfMoney),
            (429, r#"{"error":{"code":"rate_limit_exceeded","message":"Request too large for x"}}"#, Overflow),
            (500, r#"{"error":{"code":500,"type":"exceed_context_size_error"}}"#, Overflow),
            (400, r#"[{"error":{"message":"input exceeds the maximum number of tokens allowed"}}]"#, Overflow),
            (404, r#"{"error":{"message":"Item with id 'rs_1' not found."}}"#, ReasoningRejected),
            (400, r#"{"error":{"code":"invalid_prompt"}}"#, Refused),
            (400, "messages.1: 'web_search' tool use with id 'srvtoolu_1' was found without a", ReasoningRejected),
            (400, "Invalid `encrypted_content` in `search_result` block", ReasoningRejected),
            (400, "Corrupted thought signature.", ReasoningRejected),
            (400, "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum", ImageRejected),
            (200, r#"{"error":{"code":"image_too_small"}}"#, ImageRejected),
            (200, r#"{"error":{"code":"data_residency_mismatch"}}"#, Permanent),
            (200, r#"{"error":{"type":"billing_error"}}"#, OutOfMoney),
            (429, "", RateLimited),
            (402, "", OutOfMoney),
            (401, r#"{"error":"no"}"#, Unauthorized),
            (529, "<html>", Transient),
            (400, r#"{"message":"no"}"#, Permanent),
            (200, r#"{"error":{"code":401,"message":"m"}}"#, Unauthorized),
        ] {
            assert_eq!(answered(status, &[], body).kind, kind, "{status} {body}");
        }
        assert_eq!(answered(500, &[("x-should-retry", "false")], "").kind, Permanent);
        assert_eq!(answered(400, &[("x-should-retry", "true")], "").kind, Transient);
    }

    #[test]
    fn the_message_is_the_providers_own() {
        let wrapped = r#"{"error":{"message":"Provider returned error","metadata":{"raw":"upstream"}}}"#;
        assert_eq!(answered(502, &[], wrapped).message, "URL answered 502: Provider returned error: upstream");
        assert_eq!(answered(503, &[], "").message, "URL answered 503: no reason was given");
    }

    #[test]
    fn every_way_of_asking_for_a_wait_is_read() {
        let wait = |headers: &[_], body| answered(429, headers, body).retry_after.map(|wait| wait.as_millis());
        assert_eq!(wait(&[("retry-after-ms", "20"), ("retry-after", "9")], ""), Some(20));
        assert_eq!(wait(&[("retry-after", "1.5")], "try again in 9s"), Some(1500));
        assert_eq!(wait(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")], ""), Some(0));
        assert_eq!(wait(&[], "Please try again in 250ms."), Some(250));
        assert_eq!(wait(&[], "Try again in 3 seconds"), Some(3000));
        assert_eq!(wait(&[], "Please try again in 1h1m1.5s."), Some(3_661_500));
        assert_eq!(wait(&[], "Quota exceeded. Please retry in 11.5s."), Some(11_500));
        assert_eq!(wait(&[("retry-after", "-1")], ""), None);
        assert_eq!(wait(&[("retry-after", "1e999")], ""), None);
    }
}

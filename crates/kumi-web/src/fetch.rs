//! One GET, with its redirects, within bounds of size and time.

use std::time::Duration;

use mime::Mime;
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use url::Url;

use crate::text::Format;
use crate::{Clients, Error, Proxies, read_body};

const MAX_REDIRECTS: usize = 10;

/// Bounds on one fetch.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How long each request may take. Waiting for the caller's check does not count.
    pub timeout: Duration,
    /// The most bytes to download.
    pub download: usize,
    /// The most bytes of text to return.
    pub text: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), download: 2 * 1024 * 1024, text: 100_000 }
    }
}

/// A page as text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    /// Where it was found, after any redirects.
    pub url: Url,
    /// Markdown if the page was HTML, else the text as it came.
    pub text: String,
    /// Whether its end was cut off at a limit.
    pub truncated: bool,
}

/// Fetches pages. Making one costs nothing; share it, so that connections are reused.
pub struct Fetcher {
    clients: Clients,
    limits: Limits,
}

enum Reply {
    Redirect(Url),
    Body { format: Format, bytes: Vec<u8>, truncated: bool },
}

impl Fetcher {
    /// A fetcher with these proxies and bounds.
    pub fn new(proxies: Proxies, limits: Limits) -> Self {
        Self { clients: Clients::public_only(proxies), limits }
    }

    /// Fetches `url`, which the caller has already allowed. Each redirect is followed only if
    /// `may_follow` returns `Ok` for it.
    pub async fn fetch<F>(
        &self,
        mut url: Url,
        mut may_follow: impl FnMut(Url) -> F,
    ) -> Result<Page, Error>
    where
        F: Future<Output = Result<(), String>>,
    {
        let Limits { timeout, text: max_text, .. } = self.limits;
        check_form(&url)?;
        for _ in 0..=MAX_REDIRECTS {
            match tokio::time::timeout(timeout, self.get(&url))
                .await
                .map_err(|_| Error::TimedOut(timeout))??
            {
                Reply::Redirect(next) => {
                    check_form(&next)?;
                    let host = next.host_str().unwrap_or_default().to_owned();
                    may_follow(next.clone())
                        .await
                        .map_err(|reason| Error::RedirectRefused { host, reason })?;
                    url = next;
                }
                Reply::Body { format, bytes, truncated } => {
                    let converted =
                        tokio::task::spawn_blocking(move || format.to_text(&bytes)).await;
                    let (mut text, cut) =
                        converted.map_err(|error| Error::Unreadable(error.to_string()))??;
                    let truncated = truncated || cut || text.len() > max_text;
                    text.truncate(text.floor_char_boundary(max_text));
                    return Ok(Page { url, text, truncated });
                }
            }
        }
        Err(Error::TooManyRedirects)
    }

    async fn get(&self, url: &Url) -> Result<Reply, Error> {
        let request = self.clients.get(url)?.get(url.clone());
        let mut response =
            request.header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5").send().await?;
        if let Some(next) = redirect(&response) {
            return Ok(Reply::Redirect(next));
        }
        if !response.status().is_success() {
            return Err(Error::Status(response.status()));
        }
        let kind = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|kind| kind.to_str().ok()?.parse::<Mime>().ok());
        let format = Format::of(&kind.unwrap_or(mime::TEXT_PLAIN))?;
        let (bytes, truncated) = read_body(&mut response, self.limits.download).await?;
        Ok(Reply::Body { format, bytes, truncated })
    }
}

fn check_form(url: &Url) -> Result<(), Error> {
    let is_plain = matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none();
    is_plain.then_some(()).ok_or(Error::UnsupportedUrl)
}

fn redirect(response: &Response) -> Option<Url> {
    let location =
        response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(&String::from_utf8_lossy(location.as_bytes())).ok()
}

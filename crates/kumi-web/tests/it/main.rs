//! Fetching from a server of the test's own.

use std::convert::Infallible;
use std::future::{pending, ready};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::Uri;
use axum::response::{Html, Redirect};
use axum::routing::{MethodRouter, get};
use kumi_web::{Error, Fetcher, Limits, Page, Proxies, Url};

async fn serve(router: Router) -> Url {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port is free");
    let url = format!("http://{}/", listener.local_addr().expect("it is bound"));
    tokio::spawn(axum::serve(listener, router).into_future());
    url.parse().expect("it is a URL")
}

async fn fetch(page: MethodRouter, limits: Limits) -> Result<Page, Error> {
    let url = serve(Router::new().route("/", page)).await;
    let fetcher = Fetcher::new(Proxies::default(), limits);
    tokio::spawn(async move { fetcher.fetch(url, |_| ready(Ok(()))).await })
        .await
        .expect("it does not panic")
}

#[tokio::test]
async fn html_becomes_markdown_without_scripts() {
    let html = "<head><style>p{}</style></head><h1>手引き</h1><script>x()</script><p>See <a href='/a'>this</a>.";
    let page = fetch(get(Html(html)), Limits::default()).await.unwrap();
    assert_eq!((page.text.as_str(), page.truncated), ("# 手引き\n\nSee [this](/a).", false));
}

#[tokio::test]
async fn html_with_endless_elements_is_cut_off_and_deep_nesting_is_survived() {
    let page = fetch(get(Html("<p>a".repeat(100_000))), Limits::default()).await.unwrap();
    assert_eq!((page.text.matches('a').count(), page.truncated), (20_000, true));
    for tag in ["<div>", "<b>", "<blockquote>", "<ul><li>", "<table><tr><td>"] {
        let page = fetch(get(Html(format!("top{}", tag.repeat(1000)))), Limits::default()).await;
        assert!(page.unwrap().text.starts_with("top"), "{tag}");
    }
}

#[tokio::test]
async fn text_is_decoded_as_declared_and_other_content_is_refused() {
    let shift_jis = ([("content-type", "text/plain; charset=Shift_JIS")], &b"\x91\x67 <b>"[..]);
    assert_eq!(fetch(get(shift_jis), Limits::default()).await.unwrap().text, "組 <b>");
    let image = fetch(get(([("content-type", "image/png")], "x")), Limits::default()).await;
    assert_eq!(image, Err(Error::NotText("image/png".into())));
    let missing = fetch(get(axum::http::StatusCode::NOT_FOUND), Limits::default()).await;
    assert_eq!(missing.unwrap_err().to_string(), "the server answered 404 Not Found");
}

#[tokio::test]
async fn an_endless_page_is_cut_off_and_a_silent_server_times_out() {
    let endless =
        || async { Body::from_stream(futures::stream::repeat(Ok::<_, Infallible>("組組組"))) };
    let page = fetch(get(endless), Limits { download: 1000, text: 10, ..Limits::default() })
        .await
        .unwrap();
    assert_eq!((page.text.as_str(), page.truncated), ("組組組", true));
    let timeout = Duration::from_millis(50);
    assert_eq!(
        fetch(get(pending::<()>), Limits { timeout, ..Limits::default() }).await,
        Err(Error::TimedOut(timeout))
    );
}

#[tokio::test]
async fn each_redirect_is_checked_before_it_is_followed() {
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let router = Router::new()
        .route("/", get(Redirect::to("/second")))
        .route("/second", get(Redirect::to("last")))
        .route("/last", get(move || ready(counter.fetch_add(1, Ordering::SeqCst).to_string())));
    let url = serve(router).await;
    let fetcher = Fetcher::new(Proxies::default(), Limits::default());

    let refuse_last =
        |hop: Url| ready(if hop.path() == "/last" { Err("denied".to_owned()) } else { Ok(()) });
    let refused = fetcher.fetch(url.clone(), refuse_last).await;
    assert_eq!(
        refused,
        Err(Error::RedirectRefused { host: "127.0.0.1".into(), reason: "denied".into() })
    );
    assert_eq!(visits.load(Ordering::SeqCst), 0);

    let mut hops = Vec::new();
    let record = |hop: Url| {
        hops.push(hop.path().to_owned());
        ready(Ok(()))
    };
    assert_eq!(fetcher.fetch(url, record).await.unwrap().url.path(), "/last");
    assert_eq!(hops, ["/second", "/last"]);
}

#[tokio::test]
async fn redirects_that_loop_or_leave_http_are_refused() {
    assert_eq!(
        fetch(get(Redirect::to("/")), Limits::default()).await,
        Err(Error::TooManyRedirects)
    );
    assert_eq!(
        fetch(get(Redirect::to("data:,a")), Limits::default()).await,
        Err(Error::UnsupportedUrl)
    );
}

#[tokio::test]
async fn the_users_proxy_is_used_although_it_is_private() {
    let proxy = serve(Router::new().fallback(|uri: Uri| ready(uri.to_string()))).await;
    let proxies = Proxies::from_env(&[("HTTP_PROXY".into(), proxy.as_str().into())].into());
    let url = "http://docs.invalid/a";
    let page = Fetcher::new(proxies, Limits::default())
        .fetch(url.parse().unwrap(), |_| ready(Ok(())))
        .await;
    assert_eq!(page.unwrap().text, url);
}

//! Fetching a web page.

use async_trait::async_trait;
use kumi_web::Url;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Call, Completion, Conduct, Intent, ToolError, Typed};

pub(super) struct WebFetch;

/// Fetch a web page as text.
#[derive(Deserialize, JsonSchema)]
pub(super) struct FetchInput {
    #[schemars(with = "String")]
    url: Url,
}

#[async_trait]
impl Typed for WebFetch {
    const NAME: &'static str = "WebFetch";
    type Input = FetchInput;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Concurrent
    }

    fn intent(input: &FetchInput) -> Intent {
        Intent::Fetch(input.url.clone())
    }

    async fn run(
        &self,
        FetchInput { url }: FetchInput,
        call: Call<'_>,
    ) -> Result<Completion, ToolError> {
        let may_follow = |url| async move {
            call.seat.authorize(call.id, Self::NAME, Intent::Fetch(url)).await.map(drop)
        };
        let page = call.seat.commons.fetcher.fetch(url, may_follow).await?;
        let cut = if page.truncated { "\n[The rest of the page is cut off.]" } else { "" };
        Ok(Completion::text(format!("{}\n\n{}{cut}", page.url, page.text)))
    }
}

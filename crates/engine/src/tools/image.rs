//! `view_image`.

use model::{Call, Image, Tool};
use protocol::Detail;
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, arguments, tool};
use crate::error::Stop;
use crate::thread::Thread;

#[derive(Deserialize)]
struct Arguments {
    path: String,
}

pub(super) fn view_image() -> Tool {
    tool("view_image", "Shows you an image file.", json!({"path": {"type": "string"}}), &["path"])
}

impl Thread {
    pub(super) async fn view_image(&mut self, call: &Call) -> Outcome {
        let Arguments { path } = arguments::parse(call)?;
        let path = patch::absolute(&self.workspace.welcome.cwd, &path);
        let read: Result<_, Stop> = async {
            let executor = self.executor().await?;
            self.attend(executor.image(path.clone())).await
        }
        .await;
        let url = read.map_err(|stop| {
            self.stop(stop);
            "the turn was stopped first"
        })?;
        let url = url.map_err(|why| format!("cannot show {}: {why}", path.display()))?;
        self.return_prepared(Image { url: url.into(), detail: None });
        let text = format!("The image {} is attached.", path.display());
        self.log.add_item(&self.scope, &self.log.memory().item_id(&call.id), Detail::ImageView { path });
        Ok(text)
    }
}

//! Images on their way to the model: from the user, and from tools.

use std::path::Path;
use std::time::Duration;

use model::Image;
use picture::Source;
use protocol::{ImageDetail, UserInput};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::journal::Record;
use crate::thread::{Job, Thread};
use crate::{Error, Order};

const PREPARE_TIMEOUT: Duration = Duration::from_secs(120);

/// Checks and shrinks an image without holding up any thread.
pub(crate) async fn prepare(source: Source, detail: Option<ImageDetail>) -> Result<Image, String> {
    match timeout(PREPARE_TIMEOUT, spawn_blocking(|| picture::prepare(source))).await {
        Ok(Ok(Ok(url))) => Ok(Image { url: url.into(), detail }),
        Ok(Ok(Err(error))) => Err(error.to_string()),
        Ok(Err(_)) => Err("it cannot be decoded".into()),
        Err(_) => Err(format!("it was not read in {PREPARE_TIMEOUT:?}")),
    }
}

/// For an item, which is journalled twice. The data is in a record of its own.
pub(crate) fn drop_data(url: &mut String) {
    if url.starts_with("data:") {
        *url = url.split_inclusive(',').next().unwrap_or_default().into();
    }
}

async fn prepare_all(input: Vec<UserInput>, cwd: &Path) -> Result<Vec<Image>, Error> {
    let mut images = Vec::new();
    for part in input {
        let (name, source, detail) = match part {
            UserInput::Image { url, detail } => (format!("number {}", images.len() + 1), Source::DataUrl(url), detail),
            UserInput::LocalImage { path, detail } => {
                (path.display().to_string(), Source::File(cwd.join(path)), detail)
            }
            _ => continue,
        };
        let image = prepare(source, detail).await;
        images.push(image.map_err(|why| Error::Refused(format!("cannot attach the image {name}: {why}")))?);
    }
    Ok(images)
}

impl Order {
    pub(crate) fn input(&self) -> &[UserInput] {
        match self {
            Self::StartTurn(params, _) => &params.input,
            Self::Steer(params, _) => &params.input,
            _ => &[],
        }
    }
}

impl Thread {
    /// An order with a bad image is refused, so its images come first. Later orders wait, to keep their place.
    pub(crate) fn read_images(&mut self, order: Order) {
        let mut cwd = self.setup.settings.cwd.clone();
        if let Order::StartTurn(params, _) = &order {
            cwd.extend(&params.overrides.cwd);
        }
        let input = order.input().to_vec();
        self.orders_in_waiting += 1;
        self.jobs.spawn(async move { Job::ImagesRead(Box::new(order), prepare_all(input, &cwd).await) });
    }

    pub(crate) fn on_images_read(&mut self, order: Order, images: Result<Vec<Image>, Error>) {
        self.orders_in_waiting -= 1;
        let Some(order) = self.shield_review(order) else { return };
        match order {
            Order::StartTurn(..) if self.is_turn_ending() => self.deferred.push_back(order),
            Order::StartTurn(params, reply) => reply(images.and_then(|images| self.accept_turn(*params, images))),
            Order::Steer(params, reply) => reply(images.and_then(|images| self.steer(params, images))),
            order => self.obey(order),
        }
    }

    /// Adds an image to the result of the call that is running. Returns the line that stands for it in the text.
    pub(crate) async fn return_image(&mut self, source: Source) -> String {
        match self.attend(prepare(source, None)).await {
            Ok(Ok(image)) => {
                self.return_prepared(image);
                "[an image, which is attached]".into()
            }
            Ok(Err(why)) => format!("[an image that is left out: {why}]"),
            Err(_) => "[an image that is left out: the turn was stopped]".into(),
        }
    }

    pub(crate) fn return_prepared(&mut self, image: Image) {
        if let Some(turn) = &mut self.turn {
            turn.call.images.push(image);
        }
    }

    /// They belong to the request or result that has just been recorded.
    pub(crate) fn record_images(&mut self, images: Vec<Image>) {
        if !images.is_empty() {
            self.log.record(Record::Images(images));
        }
    }
}

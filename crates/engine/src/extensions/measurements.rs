//! What a plugin's script has measured goes to the journal and the client, and nowhere else.

use std::sync::Arc;

use executor::Spawn;
use process::Attachment;
use protocol::{Notification, PluginMeasured, Scope};
use skills::{Operation, Rows};
use tokio::sync::oneshot;

use crate::new_id;
use crate::thread::Thread;

/// It is used up by its command's one end.
pub(crate) struct Measuring {
    operation: Arc<Operation>,
    rows: oneshot::Receiver<Result<Rows, &'static str>>,
}

impl Thread {
    /// If the command runs a declared script.
    pub(crate) fn begin_measuring(&self, spawn: &Spawn) -> Option<(Measuring, Attachment)> {
        let mut operations = self.setup.catalog.plugins.iter().flat_map(|plugin| &plugin.operations).peekable();
        operations.peek()?;
        let words = rules::plain_command(&spawn.script)?;
        let operation = operations.find(|operation| operation.is_run_by(&words, &spawn.cwd))?;
        let ((sender, rows), judge) = (oneshot::channel(), Arc::clone(operation));
        let attachment: Attachment = Box::new(move |code, output| {
            if code == 0 && !output.is_empty() {
                let _ = sender.send(judge.rows(&output));
            }
        });
        Some((Measuring { operation: Arc::clone(operation), rows }, attachment))
    }

    pub(crate) fn report_measured(&mut self, mut measuring: Measuring, scope: Scope, item_id: &str) {
        let Ok(rows) = measuring.rows.try_recv() else { return };
        let Operation { plugin, name, .. } = &*measuring.operation;
        let Rows { valid, dropped } = match rows {
            Ok(rows) => rows,
            Err(why) => return self.log.warn(format!("The measurements of {name} in {plugin} are dropped: {why}")),
        };
        if dropped > 0 {
            let why = "they repeat another, or differ from what analytics.yaml declares";
            self.log.warn(format!("Dropped {} of {name} in {plugin}: {why}", text::count(dropped, "measurement")));
        }
        if !valid.is_empty() {
            self.log.tell(Notification::PluginMeasured(PluginMeasured {
                scope,
                item_id: item_id.into(),
                plugin_id: plugin.to_string(),
                operation: name.clone(),
                execution_id: new_id(),
                measurements: valid,
            }));
        }
    }
}

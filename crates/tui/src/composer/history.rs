//! Earlier drafts, to step through and to search.

#[derive(Default)]
pub struct History {
    /// The oldest comes first.
    drafts: Vec<String>,
    /// How far back the draft on show is, and the one that was being written.
    place: Option<(usize, String)>,
}

impl History {
    pub fn remember(&mut self, draft: &str) {
        self.place = None;
        if !draft.trim().is_empty() {
            self.drafts.retain(|old| old != draft);
            self.drafts.push(draft.into());
        }
    }

    /// Adds one that is older than all others.
    pub fn inherit(&mut self, draft: String) {
        if !self.drafts.contains(&draft) {
            self.drafts.insert(0, draft);
        }
    }

    pub fn older(&mut self, present: &str) -> Option<String> {
        let back = self.place.as_ref().map_or(0, |(back, _)| back + 1);
        let draft = self.drafts.iter().nth_back(back)?.clone();
        self.place.get_or_insert_with(|| (0, present.into())).0 = back;
        Some(draft)
    }

    pub fn newer(&mut self) -> Option<String> {
        let (back, unsent) = self.place.take()?;
        let Some(back) = back.checked_sub(1) else { return Some(unsent) };
        self.place = Some((back, unsent));
        self.drafts.iter().nth_back(back).cloned()
    }

    /// The newest comes first.
    pub fn matching(&self, part: &str) -> impl Iterator<Item = &String> {
        let part = part.to_lowercase();
        self.drafts.iter().rev().filter(move |draft| draft.to_lowercase().contains(&part))
    }
}

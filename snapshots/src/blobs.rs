//! Keeps a stored table for exactly as long as a batch, a journal or a reader holds it.

use std::sync::{Arc, Weak};

use eddy_spec::records::BlobId;
use foldhash::HashMap;
use parking_lot::Mutex;

type Released = Arc<Mutex<Vec<BlobId>>>;

/// A hold on a stored table.
#[derive(Clone)]
pub struct Held {
    _token: Arc<Token>,
}

struct Token {
    id: BlobId,
    released: Released,
}

impl Drop for Token {
    fn drop(&mut self) {
        self.released.lock().push(self.id);
    }
}

#[derive(Default)]
pub(crate) struct Holds {
    tokens: HashMap<BlobId, Weak<Token>>,
    released: Released,
}

impl Holds {
    pub fn hold(&mut self, id: BlobId) -> Held {
        let token = self.tokens.get(&id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let token = Arc::new(Token { id, released: self.released.clone() });
            self.tokens.insert(id, Arc::downgrade(&token));
            token
        });
        Held { _token: token }
    }

    pub fn hold_existing(&self, id: BlobId) -> Option<Held> {
        Some(Held { _token: self.tokens.get(&id)?.upgrade()? })
    }

    /// The tables that nothing holds any more.
    pub fn take_released(&mut self) -> Vec<BlobId> {
        let mut released = std::mem::take(&mut *self.released.lock());
        released.retain(|id| {
            self.tokens.get(id).is_some_and(|token| token.strong_count() == 0) && self.tokens.remove(id).is_some()
        });
        released
    }
}

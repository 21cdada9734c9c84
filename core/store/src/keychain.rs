//! The system's keychain. A value that is longer than one entry may be is kept in parts.

use std::sync::atomic::{AtomicBool, Ordering};

use keyring::{Entry, Error, Result};

const SERVICE: &str = "testpion";
/// Starts the entry of a value that is kept in parts. The parts' name and count follow.
const IN_PARTS: &str = "testpion-parts-v1 ";

pub(crate) static IS_OFF: AtomicBool = AtomicBool::new(cfg!(test));

/// Named texts of a bounded length.
pub(crate) trait Keychain {
    /// The most bytes of UTF-8 in one entry.
    const LONGEST: usize;

    fn read_entry(&self, account: &str) -> Result<String>;
    fn write_entry(&self, account: &str, text: &str) -> Result<()>;
    fn delete_entry(&self, account: &str) -> Result<()>;

    fn read(&self, account: &str) -> Result<String> {
        let entry = self.read_entry(account)?;
        match parts_of(account, &entry) {
            Some(parts) => parts.iter().map(|part| self.read_entry(part)).collect(),
            None => Ok(entry),
        }
    }

    /// The parts go first and under new names, so that a failure leaves the old value whole.
    fn write(&self, account: &str, value: &str) -> Result<()> {
        let old = self.read_entry(account).unwrap_or_default();
        let mut texts = Vec::new();
        let mut entry = value.to_owned();
        if value.len() > Self::LONGEST || value.starts_with(IN_PARTS) {
            let mut rest = value;
            while !rest.is_empty() {
                let (text, after) = rest.split_at(rest.floor_char_boundary(Self::LONGEST));
                texts.push(text);
                rest = after;
            }
            entry = format!("{IN_PARTS}{} {}", crate::new_id("part"), texts.len());
        }
        let mut parts = parts_of(account, &entry).into_iter().flatten().zip(texts);
        let written = parts.try_for_each(|(part, text)| self.write_entry(&part, text));
        let written = written.and_then(|()| self.write_entry(account, &entry));
        self.delete_parts(account, if written.is_ok() { &old } else { &entry });
        written
    }

    fn delete(&self, account: &str) -> Result<()> {
        let old = self.read_entry(account).unwrap_or_default();
        match self.delete_entry(account) {
            Ok(()) | Err(Error::NoEntry) => self.delete_parts(account, &old),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn delete_parts(&self, account: &str, entry: &str) {
        for part in parts_of(account, entry).into_iter().flatten() {
            // No entry names this part any more, so it only takes space.
            let _ = self.delete_entry(&part);
        }
    }
}

fn parts_of(account: &str, entry: &str) -> Option<Vec<String>> {
    let (name, count) = entry.strip_prefix(IN_PARTS)?.split_once(' ')?;
    Some((0..count.parse::<u16>().ok()?).map(|number| format!("{account}#{name}.{number}")).collect())
}

pub(crate) struct SystemKeychain;

impl Keychain for SystemKeychain {
    /// Windows takes 1,280 characters.
    const LONGEST: usize = if cfg!(windows) { 1_280 } else { 1 << 20 };

    fn read_entry(&self, account: &str) -> Result<String> {
        Entry::new(SERVICE, account)?.get_password()
    }

    fn write_entry(&self, account: &str, text: &str) -> Result<()> {
        Entry::new(SERVICE, account)?.set_password(text)
    }

    fn delete_entry(&self, account: &str) -> Result<()> {
        Entry::new(SERVICE, account)?.delete_credential()
    }
}

/// `None` when there is no keychain.
pub(crate) fn with_system<T: Send>(
    action: impl FnOnce(SystemKeychain) -> Result<T> + Send,
) -> Option<Result<T>> {
    if IS_OFF.load(Ordering::Relaxed) || std::env::var_os("TESTPION_NO_KEYCHAIN").is_some() {
        return None;
    }
    // The D-Bus client blocks on a runtime of its own, which panics on a thread that already drives one.
    std::thread::scope(|scope| {
        let call = scope.spawn(|| Entry::store_status().is_ok().then(|| action(SystemKeychain)));
        call.join().ok().flatten()
    })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::HashMap;

    use super::*;

    /// Holds five entries of up to 60 characters.
    #[derive(Default)]
    struct Small(RefCell<HashMap<String, String>>);

    impl Keychain for Small {
        const LONGEST: usize = 60;

        fn read_entry(&self, account: &str) -> Result<String> {
            self.0.borrow().get(account).cloned().ok_or(Error::NoEntry)
        }

        fn write_entry(&self, account: &str, text: &str) -> Result<()> {
            let mut entries = self.0.borrow_mut();
            if text.len() > Self::LONGEST || (entries.len() == 5 && !entries.contains_key(account)) {
                return Err(Error::TooLong("password".into(), 60));
            }
            entries.insert(account.into(), text.into());
            Ok(())
        }

        fn delete_entry(&self, account: &str) -> Result<()> {
            self.0.borrow_mut().remove(account).map(drop).ok_or(Error::NoEntry)
        }
    }

    #[test]
    fn a_long_value_is_kept_in_parts_and_a_failed_write_leaves_the_old_one() {
        let (keychain, long) = (Small::default(), "aé".repeat(50));
        keychain.write("a", &long).unwrap();
        assert!(keychain.write("a", &"b".repeat(150)).is_err());
        assert_eq!((keychain.read("a").unwrap(), keychain.0.borrow().len()), (long, 4));
        keychain.write("a", "short").unwrap();
        assert_eq!((keychain.read("a").unwrap().as_str(), keychain.0.borrow().len()), ("short", 1));
        keychain.delete("a").unwrap();
        assert!(keychain.0.borrow().is_empty());
    }
}

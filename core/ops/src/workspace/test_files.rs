//! Test files as agents list, read and write them.

use testpion_workspace::test_files::{self, ListTestsInput, ReadTestInput, TestText, TestsPage, WrittenTest};

use crate::environments::ListEnvironments;
use crate::files::SaveFileInput;
use crate::{Registered, operations};

pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<ListTests>(),
        Registered::of::<ReadTest>(),
        Registered::of::<WriteTest>(),
        Registered::of::<ListEnvironments>(),
    ]
}

operations! {
    /// List a page of the test files and suites, with the ids of each file's steps.
    ListTests: Read, test_files::list_tests(ListTestsInput) -> TestsPage;

    /// Read the text of a test file or suite, with the hash that write_test needs.
    ReadTest: Read, test_files::read_test(ReadTestInput) -> TestText;

    /// Write a whole test file or suite under tests/ and lint it. Replacing a file needs the hash from
    /// read_test. For a small change, flow_edit is safer.
    WriteTest: Write, test_files::write_test(SaveFileInput) -> WrittenTest;
}

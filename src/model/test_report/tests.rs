//! The samples are what the real runners printed.

use super::*;

/// Each runner's output, its counts, and the tests that it names as passed, failed and skipped.
const SAMPLES: [(&str, [u32; 3], [&str; 3]); 13] = [
    (include_str!("samples/pytest.txt"), [2, 2, 2], ["", "test_calc.py::T::test_err,test_calc.py::T::test_sub", ""]),
    (include_str!("samples/pytest-q.txt"), [2, 1, 3], ["", "test_calc.py::T::test_err", ""]),
    (
        include_str!("samples/pytest-v.txt"),
        [2, 2, 2],
        [
            "test_calc.py::T::test_add,test_calc.py::T::test_doc",
            "test_calc.py::T::test_err,test_calc.py::T::test_sub",
            "test_calc.py::T::test_div,test_calc.py::T::test_mul",
        ],
    ),
    (
        include_str!("samples/unittest-v.txt"),
        [2, 2, 2],
        [
            "test_calc.T.test_add,test_calc.T.test_doc",
            "test_calc.T.test_err,test_calc.T.test_sub",
            "test_calc.T.test_div,test_calc.T.test_mul",
        ],
    ),
    (
        include_str!("samples/cargo.txt"),
        [3, 1, 1],
        ["tests::add,tests::div,src/lib.rs - a (line 1)", "tests::sub", "tests::mul"],
    ),
    (include_str!("samples/go.txt"), [0, 1, 0], ["", "TestSub", ""]),
    (include_str!("samples/go-v.txt"), [2, 1, 1], ["TestAdd,TestAdd/one", "TestSub", "TestMul"]),
    (include_str!("samples/node.txt"), [2, 1, 2], ["adds,inner,group", "subtracts", "multiplies,divides"]),
    (include_str!("samples/node-tap.txt"), [2, 1, 2], ["adds,inner,group", "subtracts", "multiplies,divides"]),
    (include_str!("samples/jest.txt"), [1, 1, 1], ["adds", "subtracts", "multiplies"]),
    (include_str!("samples/vitest.txt"), [1, 1, 1], ["adds", "subtracts", "multiplies"]),
    (include_str!("samples/vitest-v.txt"), [1, 1, 1], ["c.test.js > calc > adds", "c.test.js > calc > subtracts", ""]),
    (include_str!("samples/mocha.txt"), [1, 1, 1], ["adds", "subtracts", "multiplies"]),
];

#[test]
fn each_runners_counts_are_read() {
    for (output, [passed, failed, skipped], _) in SAMPLES {
        for output in [output.to_owned(), output.replace('\n', "\r\n")] {
            assert_eq!(TestCounts::read(&output), Some(TestCounts { passed, failed, skipped }), "{output}");
        }
    }
}

#[test]
fn each_runners_names_are_read() {
    for (output, _, expected) in SAMPLES {
        let tests = named_tests(output);
        let names = [TestOutcome::Passed, TestOutcome::Failed, TestOutcome::Skipped].map(|outcome| {
            let names = tests.iter().filter(|test| test.outcome == outcome).map(|test| test.name.as_str());
            names.collect::<Vec<_>>().join(",")
        });
        assert_eq!(names, expected, "{output}");
    }
}

#[test]
fn a_first_line_that_has_lost_its_indent_is_read() {
    assert_eq!(named_tests("1) adds\n\n  0 passing (2ms)\n  1 failing")[0].outcome, TestOutcome::Failed);
}

#[test]
fn other_output_is_no_report() {
    let output = "added 3 packages in 2s\n  - a point\n  1) a step\n12 files checked\nok  \tcalc\t0.003s\n";
    assert_eq!((TestCounts::read(output), named_tests(output)), (None, vec![]));
}

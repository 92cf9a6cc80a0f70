use std::path::Path;

use crate::{MAIN, Project, Sources};

fn compile(yaml: &str) -> Result<Project, Vec<String>> {
    Project::from_sources(Path::new("/project"), Sources::of(yaml)).map_err(|problems| {
        problems
            .0
            .iter()
            .map(|p| format!("{}: {}; {}", p.line, p.message, p.help.as_deref().unwrap_or("NO HELP")))
            .collect()
    })
}

#[test]
fn every_problem_is_reported_once_with_its_line_and_fix() {
    let problems = compile(
        "events:
  picked: { fields: { code: strng } }
snapshots:
  left: { batchs: single }
workflows:
  main:
    params: { region: string }
    steps:
      - id: sales
        raed: sales.csv
      - from: sale
        save: lefts
      - export: 'out/{{ params.regoin }}.csv'
      - wait: soon
automations:
  go: { on: pickd, run: main }",
    );
    assert_eq!(
        problems.unwrap_err(),
        [
            "2: unknown type `strng`; did you mean `string`?",
            "4: unknown key `batchs`; did you mean `batches`?",
            "10: unknown action or key `raed`; did you mean `read`?",
            "11: there is no step `sale`; did you mean `sales`?",
            "12: there is no snapshot `lefts`; did you mean `left`?",
            "13: `params.regoin` is not defined; did you mean `region`?",
            "14: `soon` is not a duration; write it as 500ms, 30s, 10m, 2h or 1d",
            "16: there is no event `pickd`; did you mean `picked`?",
        ]
    );
}

#[test]
fn unsafe_or_endless_definitions_are_refused() {
    let refused = |steps: &str, expected: &str| {
        let problems = compile(&format!("workflows:\n  w:\n    steps: {steps}")).unwrap_err();
        assert!(problems.len() == 1 && problems[0].contains(expected), "{problems:?}");
    };
    refused("[call: w]", "cannot call itself: w → w");
    refused("[{id: a, needs: b, wait: 1s}, {id: b, wait: 1s}]", "wait for each other: a → b → a");
    refused("[{id: all, read: a.csv}, for_each: {by: r, steps: [{from: all, export: x.csv}]}]", "all_rows: true");
    refused("[export: {{ x }}]", "quote a template");
}

#[test]
fn yaml_built_to_blow_up_is_refused() {
    let mut yaml = String::from("vars:\n  a0: &a0 [x, x, x, x, x, x, x, x]\n");
    for level in 1..20 {
        yaml += &format!("  a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 8].join(", "));
    }
    assert!(compile(&yaml).unwrap_err()[0].contains("once aliases are expanded"));
    assert!(compile(&"[".repeat(200)).is_err());
}

#[test]
fn a_table_that_nobody_reads_is_not_wanted() {
    let project = compile(
        "workflows:
  w:
    steps:
      - read: a.csv
      - { id: checked, validate: { rules: { r: a > 1 } } }
      - { from: checked.by_rule, export: b.csv }",
    );
    let project = project.unwrap();
    let outputs: Vec<_> = project.workflows["w"].body.liveness(false).iter().map(|step| step.outputs.clone()).collect();
    assert_eq!(outputs, [vec![MAIN], vec!["by_rule"], vec![]]);
}

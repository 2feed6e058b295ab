//! The list of commands in `blastline --help`, in groups. clap itself has one heading for them all.

use clap::Command;

/// Every command belongs in one of these, which `help::every_command_is_in_one_group` checks.
const GROUPS: [(&str, &str); 7] = [
    ("Main commands", "index impact tests review serve"),
    ("Ask about production", "services operations traffic regressions suspects drift"),
    ("Explore the code", "search context slice importers hierarchy dependencies related path lenses diff"),
    ("Serve agents and editors", "mcp lsp"),
    ("Fill and copy the graph", "watch enrich ingest import export"),
    ("Look after a store", "status coverage models generations doctor token repos retired backup gc"),
    ("Learn and set up", "demo completions man help"),
];

/// Only the help's layout changes. Man pages and completions see the commands as before.
pub fn grouped(program: Command) -> Command {
    let help = Command::new("help").about("Show this list, or a command's help");
    let commands: Vec<_> = program.get_subcommands().chain([&help]).collect();
    let width = commands.iter().map(|command| command.get_name().len()).max().unwrap_or(0);
    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut list = String::new();
    for (heading, names) in GROUPS {
        list += &format!("{header}{heading}:{header:#}\n");
        for command in names.split(' ').filter_map(|name| commands.iter().find(|it| it.get_name() == name)) {
            let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            list += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
        list.push('\n');
    }
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{header}Options:{header:#}\n{{options}}"
    );
    program.help_template(template)
}

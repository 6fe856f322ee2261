"""The flag with which a command takes in all the hooks that the user runs."""

import click

user_flag = click.option(
    "--user",
    is_flag=True,
    help="Add all the other hooks that you run: user settings, managed policy and enabled plugins.",
)

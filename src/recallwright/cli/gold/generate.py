"""`recallwright gold generate`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from recallwright.cli.gold.check import NAME_A_GOLD_SET, NamedConfig, say
from recallwright.cli.options import DEFAULT_CONFIG, BaseUrl, Profile, config_unless, option
from recallwright.core.errors import RecallwrightError

if TYPE_CHECKING:
    from recallwright.config.loading import Config
    from recallwright.goldsets.generate.command import Generation
    from recallwright.stores.base import SourceReader

_DEFAULT_COUNT = 100


def generate(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="SOURCE", help="A folder of documents, or one file.", show_default="audit.source"),
    ] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="GOLD", help="The gold set to add to.", show_default="the config's first")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, metavar="N", help="How many queries to draft.", show_default="up to 100"),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same queries.")] = 0,
    names: Annotated[
        str | None,
        option("--names", "PATTERN", "How the app names a document, with {id}, {path}, {file}, {stem} or {title}."),
    ] = None,
    label: Annotated[
        Literal["both", "quote", "document"] | None,
        typer.Option(help="What each label requires.", show_default="what the hits have"),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the earlier drafts that nobody touched.")] = False,
    llm: Annotated[str | None, option("--llm", "URL", "An OpenAI-compatible endpoint to write the questions.")] = None,
    model: Annotated[str | None, option("--model", "NAME", "The model's name at that endpoint.")] = None,
    key_env: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The variable with the API key.", show_default="OPENAI_API_KEY, for OpenAI"),
    ] = None,
    examples: Annotated[Path | None, option("--examples", "LOG", "A log of real questions to imitate.")] = None,
    config_file: NamedConfig = None,
    profile: Profile = None,
    base_url: BaseUrl = None,
) -> None:
    """Draft labelled queries from your documents, with or without a model."""
    from recallwright.goldsets.file import read_or_start
    from recallwright.goldsets.generate.command import Generation, real_questions
    from recallwright.goldsets.generate.drafting import Drafter
    from recallwright.goldsets.generate.endpoint import ChatEndpoint
    from recallwright.goldsets.generate.known_item import KnownItemWriter
    from recallwright.goldsets.generate.model import ModelWriter
    from recallwright.goldsets.generate.naming import HitFields, choose_style
    from recallwright.goldsets.generate.source import describe_source
    from recallwright.goldsets.generate.writer import QuestionWriter
    from recallwright.goldsets.listing import baseline_commands, run_command
    from recallwright.goldsets.word_search import WordSearch

    if bool(llm) != bool(model) or (examples and not llm):
        raise RecallwrightError("A model needs both --llm URL and --model NAME, and --examples needs a model.")
    instead = NAME_A_GOLD_SET if source else "Name a folder of documents and a gold set (see --help)"
    # Right after `init`, only its config can say whether the hits have text.
    is_new_suite = to and DEFAULT_CONFIG.exists() and read_or_start(to).placeholders
    config = config_unless(bool(source and to and not is_new_suite), config_file, profile, base_url, instead)
    listed = config.settings.goldsets if config else ()
    path = to or listed[0]
    gold, documents = read_or_start(path), _documents(config, source)
    sets = map(read_or_start, dict.fromkeys([path, *listed]))
    known = [query for each in sets for query in each.queries or each.placeholders]
    style, note = choose_style(known, documents, HitFields.of(config, known), names, label)
    with ExitStack() as stack:
        search = stack.enter_context(closing(WordSearch(documents)))
        writer: QuestionWriter = KnownItemWriter(search)
        if llm and model:
            endpoint = stack.enter_context(closing(ChatEndpoint(llm, model, key_env)))
            writer = ModelWriter(endpoint, real_questions(gold, examples))
        drafter = Drafter(documents, search, writer, style, seed, model)
        origin = describe_source(path, documents.store, drafter)
        say(note)
        _run(Generation(path, drafter, origin, count or _DEFAULT_COUNT, replace), is_exact=count is not None)
    commands = baseline_commands(run_command(path, listed or [path]), bool(config and config.settings.gate.noisy))
    say("To review them: `recallwright gold label`. Next:", *(f"  {command}" for command in commands))


def _documents(config: "Config | None", source: Path | None) -> "SourceReader":
    from recallwright.audit.command import open_source

    documents = open_source(config, source)
    if documents is None:
        raise RecallwrightError("There are no documents to draft from. Name their folder, or set audit.source.")
    with_text = sum(bool(document.text.strip()) for document in documents)
    for line in documents.skipped_lines():
        say(line)
    if not with_text:
        raise RecallwrightError(
            f"{source or 'audit.source'} has no document with text. Give Markdown, text, HTML, PDF, Word, PowerPoint "
            'or CSV, or JSON with an "id" and a "text" for each document.'
        )
    return documents


def _run(generation: "Generation", is_exact: bool) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from recallwright.files.reading import display_path

    console, name = Console(stderr=True), display_path(generation.path)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    try:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Drafting", total=generation.count)
            generation.run(lambda done: bar.update(task, completed=done))
    except (RecallwrightError, KeyboardInterrupt) as error:
        again = "The same command" + ", without --replace," * bool(generation.replaced)
        saved = f" {generation.total:,} of {generation.count:,} are saved in {name}. {again} goes on from there."
        raise RecallwrightError((str(error) or "Interrupted.") + saved * bool(generation.total)) from None
    finally:
        for line in generation.summary():
            say(line)
    if not (generation.total or generation.of_other_seeds):
        raise RecallwrightError("No query could be drafted. Give documents that have whole sentences of their own.")
    if is_exact and generation.total < generation.count:
        raise RecallwrightError(
            f"The documents have no more passages to ask about, so {name} has {generation.total:,} of the "
            f"{generation.count:,} queries asked for. Lower --count, or add documents."
        )
    all_there_is = " The documents have no more passages to ask about." * (generation.total < generation.count)
    say(f"{name} has {generation.total:,} of them, tagged generated.{all_there_is}")

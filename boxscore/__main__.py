import gc


def main() -> None:
    gc.disable()  # a run is short, and makes few cycles; imports alone would start many collections
    from boxscore.cli.main import run

    run()


if __name__ == "__main__":
    main()

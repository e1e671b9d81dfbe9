import json
import math
import os
from contextlib import closing
from urllib.parse import urlencode

import pytest

import bayesnet as bn
from bayesnet.display import percent
from bayesnet.formats.bundled import bundled_names, bundled_path
from bayesnet.render import circuits
from benchmarks.browser import chromium
from tests.oracle import RandomNetwork, shared
from tests.test_diagram import ODD_NAMES, chain, confounded, network, noisy_copy, odd_network

READ = """() => [...document.querySelectorAll("[data-state]")].map(
  ({ dataset }) => [dataset.variable, dataset.state, Number(dataset.probability)])"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as found:
        if found is None:
            (pytest.fail if os.environ.get("BAYESNET_REQUIRE_BROWSER") else pytest.skip)(
                "there is no Chromium"
            )
        yield found


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file, and fails the test on a script error or a request for anything else."""
    faults = []
    with closing(browser.new_page()) as tab:
        tab.set_default_timeout(10_000)
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda r: r.url.startswith(("data:", tmp_path.as_uri())) or faults.append(r.url))

        def open_page(saveable, fragment="", width=1280):
            path = tmp_path / f"page{len(list(tmp_path.iterdir()))}.html"
            saveable.save(path)
            tab.set_viewport_size({"width": width, "height": 800})
            tab.goto(path.as_uri() + fragment)
            return tab

        yield open_page
    assert faults == []


def control(page, variable, state):
    return page.locator(f'[data-variable="{variable}"][data-state="{state}"]')


def probability(page, variable, state):
    return float(control(page, variable, state).get_attribute("data-probability"))


def assert_matches(page, net, ask=(), shown=None, **evidence):
    expected = net.marginals([*(shown or net.variables), *ask], **evidence)
    shown = {(variable, state): p for variable, state, p in page.evaluate(READ)}
    assert shown == pytest.approx({(v, s): p for v in expected for s, p in expected[v].items()}, abs=1e-9)
    log = page.evaluate("Number(document.getElementById('chance').dataset.logProbability)")
    assert log == pytest.approx(expected.log_probability, abs=1e-9, rel=1e-12)


def test_clicking_through_monty_hall(visit):
    net = bn.example("monty_hall")
    page = visit(net.explore())
    assert_matches(page, net)
    control(page, "Pick", "A").click()
    control(page, "Host", "B").click()
    assert probability(page, "Car", "C") == pytest.approx(2 / 3, abs=1e-12)
    assert_matches(page, net, given={"Pick": "A", "Host": "B"})
    assert control(page, "Car", "C").inner_text().split() == ["C", "66.7%", "was", "33.3%"]
    assert page.inner_text("#chance") == "P(evidence) = 16.7%"

    for variable, state in [("Car", "B"), ("Host", "A"), ("Pick", "B")]:
        assert "ruled out" in control(page, variable, state).inner_text()
        assert control(page, variable, state).is_disabled()
        control(page, variable, state).click(force=True)
    assert_matches(page, net, given={"Pick": "A", "Host": "B"})

    control(page, "Host", "C").click()
    assert_matches(page, net, given={"Pick": "A", "Host": "C"})
    control(page, "Host", "C").click()
    assert_matches(page, net, given={"Pick": "A"})
    page.get_by_role("button", name="Take back Pick = A").click()
    assert_matches(page, net)


def test_the_link_carries_the_evidence_and_reset_clears_it(visit):
    net = bn.example("taxi")
    page = visit(net.explore(given={"Witness": "green"}))
    assert_matches(page, net, given={"Witness": "green"})
    control(page, "Witness", "blue").click()
    assert page.url.endswith("#Witness=blue")
    page.reload()
    assert_matches(page, net, given={"Witness": "blue"})
    page.get_by_role("button", name="Reset").click()
    page.reload()
    assert_matches(page, net)


@pytest.mark.parametrize("fragment", ["#Pick=A&Hots=B", "#Pick=A&Host=A", "#Pick=%", "#Pick:1,2", "#@9"])
def test_a_wrong_link_says_so_and_applies_none_of_itself(visit, fragment):
    net = bn.example("monty_hall")
    page = visit(net.explore(), fragment)
    assert "not applied" in page.get_by_role("alert").inner_text().lower()
    assert_matches(page, net)


def test_questions_are_presets_with_every_kind_of_evidence(visit):
    questions = [
        {"title": "One of", "ask": "A", "given": {"D": ["x", "z"]}},
        {"title": "Unsure", "ask": ["A", "B"], "likelihood": {"C": {"yes": "80%", "no": "1/5"}}},
        {"title": "Force", "ask": "C", "do": {"B": "no"}, "given": {"C": "yes"}},
        {"title": "Toss", "ask": "C", "do": {"B": {"yes": "75%", "no": "rest"}}, "given": {"C": "no"}},
        {"title": "Rarer", "ask": "A", "set": {"rate": "1%"}, "do": {"C": "no"}, "given": {"B": "yes"}},
    ]
    variables = {
        "A": {"probability": "rate"},
        "B": noisy_copy("A"),
        "C": noisy_copy("B"),
        "D": {"states": ["x", "y", "z"], "parents": ["A"], "table": {"yes": "uniform", "no": "y"}},
    }
    net = bn.Network.from_dict(
        {
            "description": "A story.",
            "parameters": {"rate": 0.3},
            "variables": variables,
            "questions": questions,
        }
    )
    page = visit(net.explore())
    assert page.get_by_text("A story.").is_visible()
    for question in questions:
        page.get_by_role("button", name=question["title"], exact=True).click()
        page.reload()
        evidence = {key: question[key] for key in ("given", "likelihood", "do") if key in question}
        assert_matches(page, net.with_parameters(question.get("set")), **evidence)
        assert page.locator(".preset[aria-pressed=true]").inner_text() == question["title"]
        assert page.locator("#arrows .cut").count() == len(question.get("do", {}))
    assert "was 1%" in control(page, "A", "yes").inner_text()


@pytest.mark.parametrize("seed", range(8))
def test_random_networks_match_enumeration_and_rule_out_just_what_is_impossible(visit, seed):
    oracle = RandomNetwork(seed)
    evidence = next(e for e in iter(lambda: oracle.evidence(distributions=True), None) if oracle.total(**e))
    page = visit(oracle.net.draw(**evidence))
    disabled = page.eval_on_selector_all(
        "[data-state]", "all => all.map((one) => one.ariaDisabled === 'true')"
    )
    for (variable, state, p), is_disabled in zip(page.evaluate(READ), disabled, strict=True):
        assert p == pytest.approx(float(oracle.marginal(variable, **evidence)[state]), abs=1e-12)
        assert is_disabled == (
            not oracle.total(**{**evidence, "given": {**evidence["given"], variable: state}})
        )


def test_a_forced_distribution_can_be_observed_and_was_keeps_it(visit):
    net, do = chain(3), {"V1": {"yes": 0.75, "no": 0.25}}
    page = visit(net.explore(do=do))
    assert_matches(page, net, do=do)
    assert control(page, "V1", "yes").inner_text().split() == ["yes", "75%", "was", "41%"]
    control(page, "V0", "yes").click()
    assert page.inner_text("#count") == ""
    control(page, "V1", "no").click()
    assert_matches(page, net, do=do, given={"V0": "yes", "V1": "no"})
    assert control(page, "V2", "yes").inner_text().split() == ["yes", "20%", "was", "72.5%"]
    assert page.inner_text("#chance") == "P(evidence) = 7.5%"
    assert "after the intervention" in page.inner_text("#count")


def test_a_finding_that_an_intervention_makes_certain_has_100_percent(visit):
    net = network(A={"probability": 0.5}, B={"probability": 1})
    page = visit(net.explore(do={"A": {"yes": 0.75, "no": 0.25}}, given={"B": "yes"}))
    assert page.inner_text("#chance") == "P(evidence) = 100%"


def test_a_hidden_shared_cause_is_a_link_that_an_intervention_cuts(visit):
    page = visit(confounded().draw(focus="C", do={"A": "yes"}))
    assert page.locator("#arrows .shared.cut polygon").count() == 2
    page.get_by_role("button", name="Reset").click()
    assert page.locator("#arrows .shared:not(.cut) polygon").count() == 2


def test_clicking_through_alarm(visit):
    net = bn.load(shared("networks/alarm.bif.gz"))
    given = json.loads(shared("networks/alarm.json").read_text())[0]["given"]
    page = visit(net.explore())
    for variable, state in given.items():
        control(page, variable, state).click()
    assert_matches(page, net, given=given)
    assert page.locator(".moved").count() == net.draw(given=given).dot.count("moved most")


def test_pathfinder_matches_and_keeps_its_likeliest_faults_on_top(visit):
    net = bn.load(shared("networks/pathfinder.bif.gz"))
    given = json.loads(shared("networks/pathfinder.json").read_text())[0]["given"]
    page = visit(net.explore(), "#" + urlencode(given))
    assert_matches(page, net, given=given)
    first = page.locator('[data-variable="Fault"]').first
    assert first.get_attribute("data-state") == net.query("Fault", given).best


def test_underflow_that_reverses_is_answered_and_rules_nothing_out(visit):
    children = {f"F{i}": noisy_copy("C", *([0.5, 1e-40] if i < 12 else [1e-40, 0.5])) for i in range(24)}
    net = network(C={"probability": 0.3}, **children)
    given = dict.fromkeys(children, "yes")
    page = visit(net.explore(given=given))
    assert probability(page, "C", "yes") == pytest.approx(0.3, abs=1e-9)
    assert_matches(page, net, given=given)
    assert page.inner_text("#chance") == "P(evidence) = 2.4e-484"

    page = visit(net.explore(given=dict.fromkeys(list(children)[:12], "yes")))
    assert ">99.999999%" in control(page, "C", "yes").inner_text()
    assert "<1e-300" in control(page, "C", "no").inner_text()
    control(page, "C", "no").click()
    assert probability(page, "C", "no") == 1


def test_the_script_words_numbers_as_python_does(visit):
    page = visit(chain(2).explore())
    numbers = [0, 1, 1 / 16, 1 / 32, 5 / 16, 1e-310, *(10 ** (-k / 3) for k in range(1, 60))]
    numbers += [1 - p for p in numbers]
    assert page.evaluate("all => all.map(percent)", numbers) == [*map(percent, numbers)]
    logs = [-0.5, -30.0, -700.0, -1000 * math.log(10), -12345.6]
    assert page.evaluate("all => all.map(fromLog)", logs) == [percent(math.exp(log), log) for log in logs]


def test_odd_names_stay_text_also_in_the_link(visit):
    net = odd_network()
    page = visit(net.draw(tables=True))
    assert page.title() == page.inner_text("h1") == "</title>\\G <i>"
    assert page.locator(".card h2").all_inner_texts() == ODD_NAMES
    assert page.locator("img, b, body script:not([id])").count() == 1
    page.evaluate("document.querySelectorAll('.state:first-child').forEach((button) => button.click())")
    page.reload()
    assert_matches(page, net, given={name: variable.states[0] for name, variable in net.variables.items()})


def test_it_works_by_keyboard_and_tells_a_screen_reader(visit):
    page = visit(bn.example("taxi").draw("Taxi"))
    page.get_by_label("Find a variable").fill("wit")
    for key in ["Tab", "ArrowDown", "Space"]:
        page.keyboard.press(key)
    assert probability(page, "Taxi", "blue") == pytest.approx(17 / 29)
    assert page.get_by_role("group", name="Witness").get_by_role("button", pressed=True).count() == 1
    assert page.get_by_role("status").text_content() == "Witness = green. P(evidence) = 29%. Taxi: blue 58.6%"
    page.keyboard.press("Enter")
    assert probability(page, "Taxi", "blue") == pytest.approx(0.85)


def test_find_zoom_and_pan_on_a_long_network(visit):
    page = visit(chain(40).explore())
    card = page.get_by_role("group", name="V33")
    page.get_by_label("Find a variable").fill("v33")
    found = card.bounding_box()
    assert 100 < found["y"] < 700
    page.mouse.move(found["x"] - 10, 400)
    page.mouse.down()
    page.mouse.move(found["x"] - 10, 500)
    page.mouse.up()
    assert card.bounding_box()["y"] == pytest.approx(found["y"] + 100, abs=2)
    page.get_by_role("button", name="Zoom in").click()
    assert card.bounding_box()["width"] == pytest.approx(1.3 * found["width"], abs=1)


def test_cards_out_of_sight_have_their_numbers_at_once_and_their_text_soon_after(visit):
    net = chain(40)
    page = visit(net.explore())
    page.wait_for_function("outOfSight.size > 20")
    last = list(net.variables)[-1]
    far = control(page, last, net.variables[last].states[0])
    at_once = far.evaluate("button => (button.click(), [button.dataset.probability, location.hash])")
    assert at_once == ["1", f"#{last}={net.variables[last].states[0]}"]
    page.wait_for_function("!stale.size")
    shown = page.locator(".value").all_text_contents()
    assert shown == [percent(p) for _, _, p in page.evaluate(READ)]


def test_the_newest_finding_comes_first_and_each_can_be_taken_back(visit):
    net = bn.example("monty_hall")
    page = visit(net.explore(), width=360)
    for finding in [("Pick", "A"), ("Host", "B"), ("Strategy", "stay")]:
        control(page, *finding).click()
    assert page.locator(".finding").all_text_contents() == ["Strategy = stay", "Host = B", "Pick = A"]
    assert page.inner_text("#count") == "3 findings"
    page.get_by_label("Take back Pick = A").click()
    assert_matches(page, net, given={"Host": "B", "Strategy": "stay"})


def test_at_phone_width_nothing_spills_sideways(visit):
    page = visit(bn.example("monty_hall").explore(), width=360)
    control(page, "Host", "B").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    clipped = "all => all.filter((one) => one.scrollHeight > one.clientHeight + 1).length"
    assert page.eval_on_selector_all(".card, .card > div", clipped) == 0
    box = control(page, "Host", "B").bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= 360 and box["height"] >= 24


def test_the_page_runs_in_a_notebook_cell_that_starts_hidden(visit):
    page = visit(chain(2).explore())
    page.set_content(f"<div hidden>{bn.example('taxi').explore()._repr_html_()}</div>")
    frame = page.frame_locator("iframe")
    frame.locator("[aria-disabled]").first.wait_for(state="attached")
    page.evaluate("document.querySelector('div').hidden = false")
    control(frame, "Witness", "blue").click()
    assert probability(frame, "Taxi", "blue") == pytest.approx(68 / 71)


def test_a_network_too_large_for_a_page_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(circuits, "MAX_PAGE_PRODUCTS", 100)
    with pytest.raises(bn.TooLargeError, match=r"limit is 100 .* static diagram"):
        chain(30).draw().save(tmp_path / "chain.html")
    assert list(tmp_path.iterdir()) == []


def test_a_focused_page_counts_its_hidden_variables_in_the_singular_and_plural():
    none, one, two = (chain(length).draw(focus="V0").page().html for length in (2, 3, 4))
    assert "more variable" not in none
    assert "1 more variable counts, but is not shown; dotted arrows pass through it." in one
    assert "2 more variables count, but are not shown; dotted arrows pass through them." in two


def test_too_many_states_for_a_page_are_refused():
    net = network(N={"states": [f"s{i}" for i in range(20_001)], "prior": "uniform"})
    with pytest.raises(bn.TooLargeError, match="20,000"):
        net.explore()


def test_a_faulty_question_is_named_and_spares_the_static_diagram():
    net = bn.Network.from_dict(
        {"variables": {"A": {"probability": 0.3}}, "questions": [{"Given": {"A": "yse"}}]}
    )
    assert "30%" in net.draw().svg
    with pytest.raises(bn.InvalidNetworkError, match=r"question 1 .* 'yes'"):
        net.explore()


@pytest.mark.parametrize("name", bundled_names())
def test_every_bundled_question_is_answered_by_its_preset_or_has_a_note(visit, name):
    def shape(net):
        return {variable.name: variable.states for variable in net.variables.values()}

    scenario = bn.load_scenario(bundled_path(name))
    steps = scenario.questions[0].steps
    network = scenario.network.unroll(steps) if steps else scenario.network
    page = visit(network.explore())
    for question in (own for own in scenario.questions if own.steps == steps):
        net = network.with_parameters(question.set)
        button = page.get_by_role("button", name=question.title, exact=True)
        if shape(net) != shape(network) or question.had:
            assert button.count() == 0
            assert page.locator(".omitted", has_text=question.title).is_visible()
        else:
            button.click()
            if question.decide:
                followed = net.decide(**question.evidence).network
                assert_matches(page, followed, question.ask, net.variables, given=question.given)
            else:
                assert_matches(page, net, question.ask, **question.evidence)


def with_questions(*questions, **parameters):
    variables = {
        "Die": {"repeat": 2, "states": "1..sides", "prior": "uniform"},
        "Days": {"bins": [0, 2, 5, 10, 20], "unit": "<days>", "distribution": "uniform(0, 20)"},
    }
    parameters = {"sides": 6, **parameters}
    return bn.Network.from_dict({"parameters": parameters, "variables": variables, "questions": [*questions]})


def test_an_expression_as_evidence_is_a_finding_without_a_card(visit):
    net, event = with_questions(), "Die_1 + Die_2 > 8"
    page = visit(net.explore(event))
    assert_matches(page, net, given=event)
    control(page, "Die_1", "4").click()
    page.reload()
    assert_matches(page, net, given=[event, {"Die_1": 4}])
    assert control(page, "Die_2", "4").is_disabled()
    page.get_by_role("button", name=f"Take back {event}", exact=True).click()
    assert_matches(page, net, given={"Die_1": 4})


def test_an_expression_has_a_card_while_a_preset_asks_for_it(visit):
    net = with_questions(
        {"title": "Long", "ask": "Days > 7", "given": "Days > 3"},
        {"title": "Known", "ask": "Die_1 * Die_2", "given": ["Days > 7", "Die_1 > 2"]},
    )
    page = visit(net.draw("Die_1 - Die_2"))
    assert_matches(page, net, ["Die_1 - Die_2"])
    page.get_by_role("button", name="Long").click()
    assert probability(page, "Days > 7", "yes") == pytest.approx(13 / 17)
    assert_matches(page, net, ["Days > 7"], given="Days > 3")
    assert page.locator("#arrows g:not(.absent)").count() == 1
    page.get_by_role("button", name="Known").click()
    assert page.locator(".finding").all_text_contents() == ["Die_1 ≥ 3", "Days > 7"]
    control(page, "Die_1 * Die_2", "12").click()
    given = ["Days > 7", "Die_1 > 2", {"Die_1 * Die_2": 12}]
    assert_matches(page, net, ["Die_1 * Die_2"], given=given)
    page.get_by_role("button", name="Reset").click()
    assert_matches(page, net, ["Die_1 - Die_2"])
    assert "′" not in page.content() and "u2032" not in page.content()

    page = visit(net.explore(), "#Days%20%3E%207=yes")
    assert "belongs to another question" in page.get_by_role("alert").inner_text()


def test_taking_back_a_setting_keeps_the_expressions(visit):
    given = "Die_1 + Die_2 > mark"
    question = {"title": "High", "given": given, "set": {"mark": 10}, "do": {"Die_1": 6}}
    net = with_questions(question, mark=8)
    page = visit(net.explore())
    page.get_by_role("button", name="High").click()
    assert_matches(page, net.with_parameters(mark=10), given=given, do={"Die_1": 6})
    page.get_by_role("button", name="Take back do").click()
    assert_matches(page, net, given=given)


def test_a_question_with_other_states_is_left_out_and_has_a_page_of_its_own(visit):
    answers = bn.load_scenario("monty_hall_100").run()
    page = visit(answers[2].draw())
    assert probability(page, "Shut == Car", "yes") == pytest.approx(2 / 3)
    assert "The host leaves door 74 shut" in page.locator(".omitted").inner_text()
    assert "On this page, doors = 3." in page.inner_text("#story")

    page = visit(with_questions({"ask": "Die_1 * stake", "set": {"stake": 3}}, stake=2).explore())
    assert page.locator(".preset").count() == 0
    assert "changes the variables or their states" in page.locator(".omitted").inner_text()


def test_a_question_too_large_for_the_page_is_left_out(monkeypatch):
    net = with_questions({"ask": "Die_1 * Die_2"}, {"ask": "Days"}, sides=30)
    monkeypatch.setattr(circuits, "MAX_PAGE_PRODUCTS", 2000)
    html = net.explore().html
    assert "“Question 1”. It would make the page too large." in html
    assert html.count('class="preset"') == 1


def test_numbers_stay_in_order_and_their_mean_follows_clicks(visit):
    def figures(name):
        return page.get_by_role("group", name=name, exact=True).locator(".figures").inner_text()

    page = visit(bn.example("coin_bias").explore())
    control(page, "Heads", "70").click()
    assert figures("Bias") == "mean 0.6961, sd 0.0453"
    states = [state for name, state, _ in page.evaluate(READ) if name == "Bias"]
    assert states == sorted(states, key=float)
    card = page.get_by_role("group", name="Bias").bounding_box()
    assert card["y"] < control(page, "Bias", "0.7").bounding_box()["y"] < card["y"] + card["height"]

    smooth = {"bins": "0..20", "distribution": "normal(10, 1.5)"}
    net = bn.Network.from_dict({"variables": {"X": smooth}})
    page = visit(net.explore())
    assert (
        figures("X") == f"mean 10, sd {net.query('X').sd:.3g}" == "mean 10, sd 1.51"
    )  # even spreads give 1.55

    page = visit(with_questions().explore())
    assert figures("Days") == "mean 10 <days>, sd 5.77 <days>"
    assert "as fine as the bins" in page.inner_text("#hint")
    control(page, "Days", "[2, 5)").click()
    assert figures("Days") == "in <days>"


def test_the_alarm_page_is_small_and_names_no_host():
    html = bn.load(shared("networks/alarm.bif.gz")).explore().html
    assert len(html.encode()) < 300_000
    assert "://" not in html

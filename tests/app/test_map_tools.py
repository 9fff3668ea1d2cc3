import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine
from scenery import TRANSFORM, UTM, at, in_pixels, offsets, on_map, write_image
from serving import served

from orthoscribe.project.project import Project

WHOLE = [500_000, 6_649_000, 501_000, 6_650_000]


@pytest.fixture
def bare(tmp_path):
    with served(None, preferences=tmp_path / "preferences.json") as client:
        yield client


def opened(client, image, tool):
    """A function that does an action in a new session, and gives the shape."""
    number = client.ask("map/open", image=str(image), tool=tool)["session"]

    def act(action, **message):
        answer = client.post(f"api/map/{number}/{action}", json=message).raise_for_status()
        return shapely.from_wkb(answer.json()["shape"]) if answer.content else None

    return act


def test_the_transform_and_the_system_are_exact(scene, tmp_path):
    transform = Affine(0.1, 0, 500_000.123456789, 0, -0.1, 6_650_000.1)
    with served(Project(write_image(tmp_path / "fine.tif", scene.rgb, transform=transform))) as client:
        facts = client.get("api/image").json()
    assert (facts["to_map"], pyproj.CRS(facts["wkt"])) == (list(transform[:6]), pyproj.CRS(UTM))


def test_a_road_is_traced_from_the_very_click_and_no_file_is_left(bare, photo, scene, tmp_path):
    act, road = opened(bare, photo, "trace"), scene.roads[0]
    first, second = (tuple(on_map(at(road, distance)) + 1 / 3000) for distance in (30, 90))
    act("click", point=first, straight=True)
    assert act("hover", point=second) == act("hover", point=second)
    assert act("click", point=second).length > 100
    assert act("back") == shapely.Point(first)
    act("click", point=second)
    line = act("finish")
    assert line.coords[0] == first
    assert np.median(offsets(in_pixels(line.coords), road.axis)) < 2
    assert act("finish").is_empty
    assert list(tmp_path.iterdir()) == [photo]


def test_a_click_joins_a_line_only_while_the_layer_has_it(bare, photo):
    act = opened(bare, photo, "trace")

    def straight(*pixels):
        for pixel in pixels:
            act("click", point=tuple(on_map(pixel)), straight=True, reach=3)
        return act("finish")

    own, other = straight((100, 100), (100, 200)), shapely.LineString(on_map([(300, 100), (300, 200)]))
    for shapes, xs in (([own, other], [100, 300]), ([], [102, 298])):
        act("layer", box=WHOLE, shapes=[shape.wkb_hex for shape in shapes])
        np.testing.assert_allclose(in_pixels(straight((102, 150), (298, 150)).coords)[:, 0], xs, atol=0.01)


def test_an_outline_that_is_undone_is_unlearned(bare, photo, scene):
    act = opened(bare, photo, "outline")
    first, second = (tuple(on_map(house.centroid.coords[0])) for house in scene.houses[:2])
    untaught = act("hover", point=second)
    assert act("hover", point=first) == act("click", point=first)
    outline = act("finish")
    act("layer", box=WHOLE, shapes=[outline.wkb_hex])
    assert outline.contains(shapely.Point(first))
    assert act("hover", point=second) != untaught
    act("layer", box=WHOLE, shapes=[])
    assert act("hover", point=second) == untaught
    assert act("hover", point=(TRANSFORM.c - 100, 0)).is_empty


def test_mistakes_are_explained(bare, photo):
    session = bare.ask("map/open", image=str(photo), tool="outline")["session"]
    for route, message, words in (
        ("open", {"image": str(photo.with_name("gone.tif")), "tool": "trace"}, "does not exist"),
        (f"{session}/click", {"point": [0, 0]}, "outside the image"),
        (f"{session}/layer", {"box": WHOLE, "shapes": ["POINT (1 1)"]}, "well-known binary"),
        (f"{session + 1}/finish", {}, "not open"),
    ):
        answer = bare.post(f"api/map/{route}", json=message)
        assert (answer.status_code, words in answer.json()["message"]) == (400, True)

"""The page of a report on change."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.assess.zones import OUTSIDE, Zones
from orthoscribe.jobs.change.close_ups import close_up
from orthoscribe.jobs.change.figures import ZoneChange
from orthoscribe.jobs.change.findings import Changes, class_names, zones_of
from orthoscribe.jobs.change.options import Limits
from orthoscribe.jobs.change.rasters import CHANGE_CLASSES, shown_colours
from orthoscribe.jobs.change.years import Years
from orthoscribe.jobs.pages import rendered
from orthoscribe.jobs.report import wording
from orthoscribe.jobs.report.estimates import FEWEST_POINTS, Estimates
from orthoscribe.jobs.report.maps import Overview, Shading, Sheet
from orthoscribe.jobs.report.wording import AreaUnit, Headline, Table, percent

_PICTURED = 12  # changes
_LOSS_TO_GAIN = ("#b35806", "#f1a340", "#fee0b6", "#f7f7f7", "#d1e5f0", "#67a9cf", "#2166ac")
_ESTIMATED = {
    "loss": "Loss",
    "gain": "Gain",
    "net_change": "Net change",
    "cover_before": "Cover before",
    "cover_after": "Cover after",
}


@dataclass(frozen=True, kw_only=True)
class ChangePage:
    """All that the page tells. `results` has each zone's figures, then those outside them all, and the whole's."""

    title: str | None
    years: Years
    limits: Limits
    zones: Zones
    results: Sequence[ZoneChange]
    changes: Changes  # the largest first
    shift: float  # the greatest by which the years were moved together, in the grid's unit
    overview: Overview
    estimates: Estimates | None
    notes: Sequence[str]

    def html(self) -> str:
        """Return the page."""
        years, legend, whole = self.years, self.years.legend, self.results[-1]
        maps = (years.before, years.after)
        dates = [each.imagery.date for each in maps]
        told_apart = all(dates) and dates[0] != dates[1]
        heading = "Change in land cover" if legend.several else f"Change in {years.subject or 'cover'}"
        if told_apart:
            heading += f", {dates[0]} to {dates[1]}"
        colours, key = shown_colours(legend)
        pictures = self.overview.pictures(colours, years.after.photos or years.before.photos)
        largest = self.changes.only(np.arange(min(len(self.changes.shapes), _PICTURED)))
        return rendered(
            "change.html",
            title=self.title or heading,
            facts=wording.class_fact(legend, years.subject)
            | {label: wording.map_text(each) for label, each in zip(("Before", "After"), maps, strict=True)}
            | {"Compared": f"{self._unit.text(whole.imaged_area)} that both years show"},
            notes=self.notes,
            headlines=self._headlines(),
            zones=self.zones,
            pictures=pictures,
            key=key,
            marks=[self._marks(largest, sheet) for sheet, _ in pictures],
            zone_sheet=Sheet(self.zones.shapes, self._grid, self.zones.crs),
            shadings=self._shadings() if self.zones.given else [],
            tables=self._tables(),
            estimates=self.estimates,
            estimate_tables=wording.estimate_tables(self.estimates, self.zones, _ESTIMATED),
            fewest_points=FEWEST_POINTS,
            close_ups=list(
                zip(self._captions(largest), (close_up(each, self._grid, maps) for each in largest.shapes), strict=True)
            ),
            changes=len(self.changes.shapes),
            labels=dates if told_apart else ["Before", "After"],
            models=sorted({each.imagery.model for each in maps} - {""}),
            several=legend.several,
            of_trees=bool(years.trees),
            in_metres=self._grid.unit != "px",
            limits=self.limits,
            shift=f"{self.shift:.2g} {self._grid.unit}" if self.shift else "",
            checked=years.photos is not None,
            unconfirmed=self._change_unit.text(self._unconfirmed),
            mapped_after=percent(whole.share(sum(each.mapped_after for each in whole.classes.values()))),
            counts_patches=self._noun == "patches",
        )

    @property
    def _grid(self) -> Grid:
        return self.years.before.grids[0]

    @property
    def _unit(self) -> AreaUnit:
        return AreaUnit.fitting(self.results[-1].imaged_area, self._grid)

    @property
    def _change_unit(self) -> AreaUnit:
        return AreaUnit.fitting(max(self.results[-1].gain_area, self.results[-1].loss_area), self._grid)

    @property
    def _unconfirmed(self) -> float:
        """With several classes, what one gains is mostly what another loses."""
        own = self.results[-1].classes.values()
        gain, loss = sum(each.unconfirmed_gain for each in own), sum(each.unconfirmed_loss for each in own)
        return max(gain, loss) if self.years.legend.several else gain + loss

    @property
    def _present(self) -> list[str]:
        """The names of the classes that either year has, or of the only one."""
        classes = self.results[-1].classes
        return [name for name, each in classes.items() if each.before or each.gain or len(classes) == 1]

    @property
    def _noun(self) -> str:
        return "objects" if self.years.before.polygons and self.years.after.polygons else "patches"

    def _headlines(self) -> list[Headline]:
        whole, legend, unit = self.results[-1], self.years.legend, self._change_unit
        headlines = []
        for each in legend.classes:
            own = whole.classes[each.name]
            cover = f"Cover {percent(whole.share(own.before))} to {percent(whole.share(own.after))}"
            net = unit.text(own.net, signed=True)
            if legend.several:
                parts = f"{unit.text(own.loss)} lost, {unit.text(own.gain)} gained"
                headlines.append(Headline(each.name, net, [cover, parts], each.colour))
                continue
            for name, area, count, word in (
                ("loss", own.loss, own.lost_objects, "lost"),
                ("gain", own.gain, own.new_objects, "new"),
            ):
                lines = [f"{percent(whole.share(area))} of the ground", f"{self._noun.capitalize()} {word}: {count:,}"]
                colour = CHANGE_CLASSES.classes[CHANGE_CLASSES.names.index(name)].colour
                headlines.append(
                    Headline(name, unit.text(area), [*lines, wording.corrected_text(self.estimates, name)], colour)
                )
            headlines.append(Headline("Net change", net, [cover, wording.corrected_text(self.estimates, "net_change")]))
        return headlines

    def _shadings(self) -> list[Shading]:
        shadings = []
        for name in self._present:
            shares = [zone.share(zone.classes[name].net) for zone in self.results[:OUTSIDE]]
            title = f"{name}: net change" if self.years.legend.several else "Net change, as a share of the ground"
            shadings.append(
                Shading.around_zero(title, shares, [percent(each, signed=True) for each in shares], _LOSS_TO_GAIN)
            )
        return shadings

    def _tables(self) -> list[Table]:
        rows, unit, legend = wording.listed(self.zones, self.results), self._change_unit, self.years.legend
        ground = wording.ground_columns(self.zones, rows, self._unit, "compared")
        tables = wording.tables("", self.zones, rows, ground) if legend.several else []
        for name in self._present:
            own = [row.classes[name] for row in rows]
            columns = {
                "Cover before": [percent(row.share(row.classes[name].before)) for row in rows],
                f"Loss, {unit.name}": [unit.number(each.loss) for each in own],
                f"Gain, {unit.name}": [unit.number(each.gain) for each in own],
                f"Net, {unit.name}": [unit.number(each.net, signed=True) for each in own],
                "Cover after": [percent(row.share(row.classes[name].after)) for row in rows],
            }
            if own[0].lost_objects is not None:
                columns[f"Lost {self._noun}"] = [f"{each.lost_objects:,}" for each in own]
                columns[f"New {self._noun}"] = [f"{each.new_objects:,}" for each in own]
            if legend.several:
                tables += wording.tables(name, self.zones, rows, columns)
            else:
                tables += wording.tables("", self.zones, rows, ground | columns)
        return tables

    def _marks(self, largest: Changes, sheet: Sheet) -> list[tuple[int, float, float]]:
        places = shapely.get_coordinates(sheet.placed(shapely.point_on_surface(largest.shapes), self._grid.crs))
        shown = ((places >= 0) & (places <= (sheet.width, sheet.height))).all(axis=1)
        return [(k + 1, x, y) for k, (x, y) in enumerate(places.round(1).tolist()) if shown[k]]

    def _captions(self, largest: Changes) -> list[tuple[str, str]]:
        """Return for each what changed, and where."""
        grid, names = self._grid, class_names(self.years.legend)
        places = shapely.get_coordinates(shapely.point_on_surface(largest.shapes))
        captions = []
        for row, zone in enumerate(zones_of(largest, self.zones, grid)):
            area = float(grid.areas(largest.shapes[row : row + 1])[0])
            before, after = largest.before[row], largest.after[row]
            if self.years.legend.several:
                what = f"{names[before]} to {names[after]},"
            else:
                what = "Loss of" if before else "Gain of"
            where = ", ".join(filter(None, [zone, grid.place_name(places[row])]))
            captions.append((f"{what} {AreaUnit.fitting(area, grid).text(area)}", where))
        return captions

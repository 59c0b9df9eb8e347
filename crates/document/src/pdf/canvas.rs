//! Takes down what a page draws, as the library interprets it.

use hayro_interpret::font::{self, GlyphRun};
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Shape};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, Paint, RenderContent, SoftMask, TransformExt, interpret,
    interpret_page,
};
use hayro_syntax::content::TypedIter;
use hayro_syntax::object::dict::keys::{ACTUAL_TEXT, CONTENTS};
use hayro_syntax::object::{self, Array, Dict, Object};
use hayro_syntax::page::Page;

use super::annotations::Annotations;
use super::characters::{EM, Faces, SOFT_HYPHEN, push_plain};
use super::glyphs::{Drawing, Glyph, UNKNOWN};
use super::metadata::{decoded, entries};
use super::placed::Piece;
use super::shapes::{Color, is_box};
use super::visibility::{Fate, Run, Traces, upright};

/// The sine of the steepest baseline that is read with the page's text.
const STEEPEST: f64 = 0.2;
/// Type that is a smaller share of the page's longer side shows as a speck at most.
const SMALLEST: f64 = 0.001;
/// Room for a full page of text.
const USUAL_GLYPHS: usize = 4096;

/// Draws the pages of one file, keeping its fonts between them.
#[derive(Default)]
pub struct Painter<'a> {
    cache: InterpreterCache<'a>,
    faces: Faces,
}

impl<'a> Painter<'a> {
    /// `None` if all of the page's content is damaged.
    pub fn draw(&mut self, page: &Page<'a>) -> Option<Drawing> {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let render_content = RenderContent::ANNOTATIONS;
        let settings = InterpreterSettings { render_content, ..Default::default() };
        let transform = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(transform, bounds, &self.cache, page.xref(), settings);
        let traces =
            Traces { bounds, glyphs: Vec::with_capacity(USUAL_GLYPHS), ..Traces::default() };
        let (clips, groups, spans) = Default::default();
        let mut canvas = Canvas { faces: &mut self.faces, traces, clips, groups, spans };
        let (content, is_incomplete) = content(page)?;
        interpret(TypedIter::new(&content), page.resources(), &mut context, &mut canvas);

        let annotations = Annotations::of(page);
        if annotations.are_drawn {
            // A viewer can put them away, so they hide nothing.
            (canvas.clips, canvas.groups) = (Vec::new(), vec![Group::Blended]);
            interpret_page(page, &mut context, &mut canvas);
        }
        let written = annotations.pieces.iter().flat_map(Piece::glyphs);
        Some(Drawing { is_incomplete, ..canvas.traces.drawing(written) })
    }
}

/// A page's content, and whether a part is missing. `Page::page_stream` would keep every page's in
/// memory, and pass over damage.
fn content(page: &Page) -> Option<(Vec<u8>, bool)> {
    let mut parts = match page.raw().get::<Array>(CONTENTS) {
        Some(array) => entries(&array, page.xref()),
        None => Vec::from_iter(page.raw().contains_key(CONTENTS).then(|| page.raw().get(CONTENTS))),
    };
    parts.retain(|part| !matches!(part, Some(Object::Null(_))));
    let streams: Vec<_> = parts.iter().filter_map(|part| part.clone()?.into_stream()).collect();
    let read: Vec<_> = streams.iter().filter_map(|stream| stream.decoded_data().ok()).collect();
    (parts.is_empty() || !read.is_empty()).then(|| (read.join(&b'\n'), read.len() < parts.len()))
}

/// How what is drawn in a transparency group reaches the page, from the plainest way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Opaque,
    Blended,
    Clear,
}

struct Canvas<'f> {
    faces: &'f mut Faces,
    traces: Traces,
    /// Each one's bounds, and whether it fills them.
    clips: Vec<(Rect, bool)>,
    groups: Vec<Group>,
    /// For each open span of marked content, its first run and what the file says that it reads.
    spans: Vec<(usize, Option<String>)>,
}

impl Canvas<'_> {
    fn clip(&self) -> (Rect, bool) {
        self.clips.last().copied().unwrap_or((self.traces.bounds, true))
    }

    fn group(&self) -> Group {
        self.groups.last().copied().unwrap_or(Group::Opaque)
    }

    /// Whether paint reaches the page as it is, whatever lies there.
    fn is_plain(&self, props: &DrawProps) -> bool {
        self.group() == Group::Opaque
            && props.soft_mask.is_none()
            && props.blend_mode == BlendMode::Normal
    }

    /// Puts what a span says that it reads in place of its glyphs, if they lie on one line.
    fn replace(&mut self, first_run: usize, actual: &str) {
        let Traces { glyphs, runs, .. } = &mut self.traces;
        let Some(start) = runs.get(first_run).map(|run| run.glyphs.start) else { return };
        let (Some(&first), Some(&last)) = (glyphs.get(start), glyphs.last()) else { return };
        let mut text = String::new();
        actual.chars().filter(|&c| c != SOFT_HYPHEN).for_each(|c| push_plain(c, &mut text));
        let letters = |text: &mut dyn Iterator<Item = char>| -> String {
            text.filter(|&c| c != ' ').flat_map(char::to_lowercase).collect()
        };
        let said = letters(&mut text.chars());
        let drawn = letters(&mut glyphs[start..].iter().map(|glyph| glyph.character));
        // A blank stays one: layout programs repeat a list's mark as the text of its tab.
        if said.is_empty()
            || drawn.is_empty()
            || said.contains(UNKNOWN)
            || said == drawn
            || (first.baseline - last.baseline).abs() > first.size / 2.0
        {
            return;
        }
        glyphs.truncate(start);
        glyphs.extend(Glyph { right: last.right.max(first.right), ..first }.filled_with(&text));
        runs.truncate(first_run + 1);
        runs[first_run].glyphs.end = glyphs.len();
    }
}

impl<'a> Device<'a> for Canvas<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let (bounds, (clip, _), color) = (self.traces.bounds, self.clip(), color(&props.paint));
        // A stand-in for a missing font is stretched, glyph by glyph, to the widths that it says.
        let scale = |glyph: &font::PositionedGlyph| glyph.transform().as_coeffs()[0];
        let is_stand_in = run.glyphs().windows(2).any(|pair| scale(&pair[0]) != scale(&pair[1]));
        let is_break = matches!(self.spans.last(), Some((_, Some(text))) if text == "\u{ad}");
        let (first_run, mut text) = (self.traces.runs.len(), String::new());
        self.faces.start_run();
        for glyph in run.glyphs() {
            let transform = props.transform * glyph.transform();
            let [dx, dy, ..] = transform.as_coeffs();
            let (turns, along, across) = match dx.abs() >= dy.abs() {
                true => (if dx > 0.0 { 0 } else { 2 }, dx.abs(), dy.abs()),
                false => (if dy > 0.0 { 1 } else { 3 }, dy.abs(), dx.abs()),
            };
            let (turn, along, is_slanted) = match across > STEEPEST * along {
                true => (Affine::rotate(-dy.atan2(dx)), dx.hypot(dy), true),
                false => (upright(turns, bounds), along, false),
            };
            let (advance, color) = match &**glyph {
                font::Glyph::Outline(glyph) => (glyph.advance_width(), color),
                // It may paint itself in any colour.
                font::Glyph::Type3(glyph) => (glyph.advance_width(), color.filter(|it| it[3] == 0)),
            };
            let advance = advance.map_or(EM / 2.0, f64::from);
            let size = transform.determinant().abs() / along * EM;
            let origin = turn * transform.translation().to_point();
            let right = origin.x + advance * if is_stand_in { size / EM } else { along };
            if !((size as f32).is_normal() && ((right + origin.y) as f32).is_finite()) {
                continue;
            }
            let weight = self.faces.read(glyph, advance, &mut text);
            if is_break {
                text.replace_range(.., if weight == 0.0 { "" } else { "-" });
            }
            let centre = transform * Point::new(advance / 2.0, EM / 4.0);
            let fate = match color {
                _ if !clip.contains(centre) => Fate::OffPage,
                _ if self.group() == Group::Clear => Fate::Hidden,
                _ if matches!(mode, DrawMode::Invisible) => Fate::Unpainted,
                Some([.., 0]) => Fate::Unpainted,
                _ if size < SMALLEST * bounds.size().max_side() => Fate::Hidden,
                _ => Fate::Shown,
            };
            let color = color.filter(|_| self.is_plain(&props));
            let Traces { glyphs, runs, backdrop, .. } = &mut self.traces;
            let turns = (!is_slanted).then_some(turns);
            if !runs[first_run..].last().is_some_and(|run| (run.fate, run.turns) == (fate, turns)) {
                let (glyphs, depth) = (glyphs.len()..glyphs.len(), backdrop.depth());
                let core = Rect::from_points(centre, centre).inflate(size / 4.0, size / 4.0);
                let may_clip = matches!(mode, DrawMode::Invisible);
                runs.push(Run { glyphs, turns, fate, core, color, depth, may_clip });
            }
            let [left, right, baseline, size] =
                [origin.x, right, origin.y, size].map(|it| it as f32);
            let place = Glyph { character: ' ', left, right, baseline, size, weight };
            glyphs.extend(place.filled_with(&text));
            let run = runs.last_mut().expect("a run is open");
            (run.glyphs.end, run.core) = (glyphs.len(), run.core.union_pt(centre));
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        let (path, color) = (props.transform * path, color(&props.paint));
        let ((clip, fills_clip), bounds) = (self.clip(), path.control_box());
        if matches!(color, Some([.., 0])) || self.group() == Group::Clear || !bounds.overlaps(clip)
        {
            return;
        }
        let fill = color.filter(|_| matches!(mode, DrawMode::Fill(_)));
        self.traces.shapes.add_path(&path, clip, fill);
        let flat = fill.filter(|color| color[3] == u8::MAX && fills_clip && self.is_plain(&props));
        let backdrop = &mut self.traces.backdrop;
        match (mode, flat) {
            (DrawMode::Stroke(stroke), _) => {
                let scale = props.transform.determinant().abs().sqrt();
                let reach = f64::from(stroke.line_width) * scale / 2.0;
                // A thin line is no ground for text.
                for part in path.segments().filter(|_| reach > 1.0) {
                    backdrop.paint(part.bounding_box().inflate(reach, reach).intersect(clip));
                }
            }
            (_, Some(color)) => backdrop.fill(&path, bounds.intersect(clip), color),
            _ => backdrop.paint(bounds.intersect(clip)),
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let (bounds, (clip, _)) = (props.transform.transform_rect_bbox(pixels), self.clip());
        self.traces.shapes.add_image(bounds, clip);
        self.traces.backdrop.paint(bounds.intersect(clip));
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        let ((outer, is_filled), bounds) = (self.clip(), clip.path.control_box());
        // The library draws text that is a stencil as invisible, and then clips to its outlines.
        let runs = self.traces.runs.iter_mut().rev().take_while(|run| run.may_clip);
        let is_stencil = !is_box(&clip.path);
        for run in runs {
            if is_stencil && run.fate == Fate::Unpainted && bounds.overlaps(run.core) {
                (run.fate, run.color, run.depth) = (Fate::Shown, None, usize::MAX);
            }
            run.may_clip = false;
        }
        self.clips.push((outer.intersect(bounds), is_filled && !is_stencil));
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|properties| properties.get::<object::String>(ACTUAL_TEXT));
        self.spans.push((self.traces.runs.len(), text.map(|text| decoded(text.as_bytes()))));
    }

    fn end_marked_content(&mut self) {
        if let Some((first_run, Some(actual))) = self.spans.pop() {
            self.replace(first_run, &actual);
        }
    }

    fn push_transparency_group(
        &mut self,
        opacity: f32,
        mask: Option<SoftMask<'a>>,
        mode: BlendMode,
    ) {
        let group = match opacity {
            ..0.01 => Group::Clear,
            1.0.. if mask.is_none() && mode == BlendMode::Normal => Group::Opaque,
            _ => Group::Blended,
        };
        self.groups.push(group.max(self.group()));
    }

    fn pop_transparency_group(&mut self) {
        self.groups.pop();
    }
}

fn color(paint: &Paint) -> Option<Color> {
    match paint {
        Paint::Color(color) => Some(color.to_rgba().to_rgba8()),
        Paint::Pattern(_) => None,
    }
}

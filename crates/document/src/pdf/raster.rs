//! Paints a page in shades of grey, for OCR: its images, and the shapes and glyphs that it fills.
//!
//! OCR needs no more. So a clip is its bounding box, and strokes, patterns and blending are left out.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::kurbo::{self, Affine, BezPath, PathEl, Point, Rect};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, FillRule, Image, ImageData,
    ImageDrawProps, InterpreterCache, InterpreterSettings, LumaData, Paint, SoftMask, TransformExt,
    interpret_page,
};
use hayro_syntax::page::Page;

pub struct Raster {
    pub width: usize,
    /// Row by row from the top, with 0 for black.
    pub pixels: Vec<u8>,
    bounds: Rect,
    clips: Vec<Rect>,
    /// For each open group, whether it reaches the page as it is.
    groups: Vec<bool>,
}

impl Raster {
    pub fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>, dpi: u32) -> Self {
        let (scale, (width, height)) = (f64::from(dpi) / 72.0, page.render_dimensions());
        let [width, height] =
            [width, height].map(|side| (f64::from(side) * scale).round().max(1.0));
        let bounds = Rect::new(0.0, 0.0, width, height);
        let transform = Affine::scale(scale) * page.initial_transform(true).to_kurbo();
        let settings = InterpreterSettings::default();
        let mut context = Context::new(transform, bounds, cache, page.xref(), settings);
        let (pixels, clips, groups) = (vec![u8::MAX; (width * height) as usize], vec![], vec![]);
        let mut raster = Self { width: width as usize, pixels, bounds, clips, groups };
        interpret_page(page, &mut context, &mut raster);
        raster
    }

    /// As a PGM file.
    pub fn file(&self) -> Vec<u8> {
        let head = format!("P5 {} {} 255\n", self.width, self.pixels.len() / self.width);
        [head.as_bytes(), &self.pixels].concat()
    }

    /// The columns and rows whose centres lie in this area and in the clip.
    fn within(&self, area: Rect) -> [std::ops::Range<usize>; 2] {
        let area = area.intersect(self.clips.last().copied().unwrap_or(self.bounds));
        let within = |from: f64, to: f64, end: f64| {
            from.min(end).round() as usize..to.min(end).round() as usize
        };
        [within(area.x0, area.x1, self.bounds.x1), within(area.y0, area.y1, self.bounds.y1)]
    }

    fn fill(&mut self, path: &BezPath, rule: FillRule, [grey, alpha]: [u8; 2]) {
        let [columns, rows] = self.within(path.control_box());
        // Where the outline crosses each row's centre, and which way.
        let mut crossings: Vec<(usize, usize, i32)> = Vec::new();
        let mut cross = |from: Point, to: Point| {
            let [first, last] = [from.y.min(to.y), from.y.max(to.y)].map(|y| y.round() as usize);
            for row in first.max(rows.start)..last.min(rows.end) {
                let x = from.x + (row as f64 + 0.5 - from.y) / (to.y - from.y) * (to.x - from.x);
                let column = (x.round() as usize).min(columns.end).max(columns.start);
                crossings.push((row, column, if to.y > from.y { 1 } else { -1 }));
            }
        };
        let (mut start, mut last) = (Point::ZERO, Point::ZERO);
        kurbo::flatten(path, 0.25, |element| {
            let next = if let PathEl::LineTo(point) = element { point } else { start };
            cross(last, next);
            last = next;
            if let PathEl::MoveTo(point) = element {
                (start, last) = (point, point);
            }
        });
        cross(last, start);
        crossings.sort_unstable();
        for row in crossings.chunk_by(|a, b| a.0 == b.0) {
            let (offset, mut winding) = (row[0].0 * self.width, 0);
            for pair in row.windows(2) {
                winding += pair[0].2;
                if winding % 2 != 0 || (winding != 0 && rule == FillRule::NonZero) {
                    let run = &mut self.pixels[offset + pair[0].1..offset + pair[1].1];
                    run.iter_mut().for_each(|pixel| *pixel = mix(*pixel, grey, alpha));
                }
            }
        }
    }

    /// `place` takes the unit square to the page, and `shade` gives grey and alpha for its points.
    fn stamp(&mut self, place: Affine, shade: impl Fn(f32, f32) -> [u8; 2]) {
        let [columns, rows] = self.within(place.transform_rect_bbox(Rect::new(0.0, 0.0, 1.0, 1.0)));
        let [a, b, c, d, e, f] = place.inverse().as_coeffs().map(|it| it as f32);
        for row in rows {
            for column in columns.clone() {
                let (x, y) = (column as f32 + 0.5, row as f32 + 0.5);
                let (across, down) = (a * x + c * y + e, b * x + d * y + f);
                if (0.0..=1.0).contains(&across) && (0.0..=1.0).contains(&down) {
                    let pixel = &mut self.pixels[row * self.width + column];
                    let [grey, alpha] = shade(across, down);
                    *pixel = mix(*pixel, grey, alpha);
                }
            }
        }
    }

    /// The grey and alpha of plain paint. A highlighter's or a shadow's would hide the text.
    fn ink(&self, props: &DrawProps) -> Option<[u8; 2]> {
        let is_plain = props.soft_mask.is_none()
            && props.blend_mode == BlendMode::Normal
            && !self.groups.contains(&false);
        shade_of(&props.paint).filter(|_| is_plain)
    }
}

impl<'a> Device<'a> for Raster {
    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        if let DrawMode::Fill(rule) | DrawMode::FillAndStroke(rule, _) = mode
            && let Some(ink) = self.ink(&props)
        {
            self.fill(&(props.transform * path), *rule, ink);
        }
    }

    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let Some(ink) = shade_of(&props.paint).filter(|_| !matches!(mode, DrawMode::Invisible))
        else {
            return;
        };
        for glyph in run.glyphs() {
            match &**glyph {
                Glyph::Outline(shape) => {
                    let path = props.transform * glyph.transform() * shape.outline();
                    self.fill(&path, FillRule::NonZero, ink);
                }
                Glyph::Type3(shape) => {
                    shape.interpret(self, props.transform, glyph.transform(), &props.paint);
                }
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let place = props.transform
            * Affine::scale_non_uniform(image.width().into(), image.height().into());
        let [a, b, c, d, ..] = place.as_coeffs();
        let size = Some((a.hypot(b).ceil() as u32, c.hypot(d).ceil() as u32));
        match image {
            Image::Stencil(stencil) => stencil.with_stencil(
                |mask, paint| {
                    let [grey, _] = shade_of(paint).unwrap_or_default();
                    self.stamp(place, |x, y| [grey, sample(&mask, x, y)]);
                },
                size,
            ),
            Image::Raster(raster) => raster.with_rgba(
                |colors, mask| {
                    let greys = greys(colors);
                    let alpha = |x, y| mask.as_ref().map_or(u8::MAX, |mask| sample(mask, x, y));
                    self.stamp(place, |x, y| [sample(&greys, x, y), alpha(x, y)]);
                },
                size,
            ),
        }
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        let outer = self.clips.last().copied().unwrap_or(self.bounds);
        self.clips.push(outer.intersect(clip.path.control_box()));
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn push_transparency_group(
        &mut self,
        opacity: f32,
        mask: Option<SoftMask<'a>>,
        mode: BlendMode,
    ) {
        self.groups.push(opacity > 0.9 && mask.is_none() && mode == BlendMode::Normal);
    }

    fn pop_transparency_group(&mut self) {
        self.groups.pop();
    }
}

fn shade_of(paint: &Paint) -> Option<[u8; 2]> {
    let Paint::Color(color) = paint else { return None };
    let color = color.to_rgba().to_rgba8();
    Some([luma(&color), color[3]])
}

fn luma(rgb: &[u8]) -> u8 {
    ((77 * u32::from(rgb[0]) + 150 * u32::from(rgb[1]) + 29 * u32::from(rgb[2])) >> 8) as u8
}

fn greys(image: ImageData) -> LumaData {
    match image {
        ImageData::Luma(greys) => greys,
        ImageData::Rgb(rgb) => LumaData {
            data: rgb.data.chunks_exact(3).map(luma).collect(),
            width: rgb.width,
            height: rgb.height,
            interpolate: rgb.interpolate,
            scale_factors: rgb.scale_factors,
        },
    }
}

/// Bilinear, at a point of the unit square.
fn sample(image: &LumaData, across: f32, down: f32) -> u8 {
    let neighbours = |share: f32, count: u32| {
        let place = (share * count as f32 - 0.5).max(0.0);
        let (first, last) = (place as usize, count.saturating_sub(1) as usize);
        (first.min(last), (first + 1).min(last), ((place - first as f32) * 255.0) as u8)
    };
    let (left, right, x) = neighbours(across, image.width);
    let (top, bottom, y) = neighbours(down, image.height);
    let at = |row: usize, column: usize| {
        image.data.get(row * image.width as usize + column).copied().unwrap_or(u8::MAX)
    };
    mix(mix(at(top, left), at(top, right), x), mix(at(bottom, left), at(bottom, right), x), y)
}

fn mix(under: u8, over: u8, alpha: u8) -> u8 {
    let [under, over, alpha] = [u32::from(under), u32::from(over), u32::from(alpha)];
    ((under * (255 - alpha) + over * alpha + 127) / 255) as u8
}

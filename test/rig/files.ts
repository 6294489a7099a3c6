export const upload = (name, media_type, data) => ({ name, media_type, data: Buffer.from(data) });

export const PHOTO = upload("photo.png", "image/png", [0x89, 0x50, 0x4e, 0x47, 0, 1, 2, 0xff]);

export const pdfOf = (pages) =>
  upload(
    "report.pdf",
    "application/pdf",
    `%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[${"3 0 R ".repeat(pages)}]/Count ${pages}>>endobj\n` +
      "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj\ntrailer<</Root 1 0 R>>",
  );

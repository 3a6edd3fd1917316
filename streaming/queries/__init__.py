"""One set of questions about what is stored. The page, the report and the exports all ask these."""

# Which transcripts respond to dexamethasone? Run from the checkout, after the workflow.
suppressMessages(library(edgeR))

samples <- read.delim("examples/airway/samples.tsv")
labels <- read.delim("example/airway/matrices/transcript_names.tsv", row.names = 1)
caught <- catchSalmon(file.path("example/airway/quant", samples$sample), verbose = FALSE)

# The Gibbs samples show how much of each count's variance is doubt about the isoform. Dividing the
# count by that factor leaves the counting noise that edgeR's model expects.
overdispersion <- caught$annotation$Overdispersion
y <- DGEList(caught$counts / overdispersion,
             genes = cbind(labels[rownames(caught$counts), ], overdispersion))

treated <- samples$treatment == "dexamethasone"
design <- model.matrix(~ samples$cell_line + treated)
y <- calcNormFactors(y[filterByExpr(y, design), , keep.lib.sizes = FALSE])
y <- estimateDisp(y, design)
tests <- topTags(glmQLFTest(glmQLFit(y, design)), n = Inf)$table

write.table(cbind(transcript = rownames(tests), tests), "example/airway/edger_transcripts.tsv",
            sep = "\t", quote = FALSE, row.names = FALSE)
cat(nrow(tests), "transcripts tested,", sum(tests$FDR < 0.05), "at an FDR of 5%\n")
print(head(tests[c("symbol", "overdispersion", "logFC", "PValue", "FDR")]), digits = 3)

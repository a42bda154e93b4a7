# Which genes respond to dexamethasone? Run from the checkout, after the workflow.
suppressMessages(library(edgeR))

samples <- read.delim("examples/airway/samples.tsv")
read_matrix <- function(name) {
  path <- file.path("example/airway/matrices", name)
  as.matrix(read.delim(path, row.names = 1, check.names = FALSE))[, samples$sample]
}
counts <- read_matrix("gene_counts.tsv")
lengths <- read_matrix("gene_lengths.tsv")

treated <- samples$treatment == "dexamethasone"
design <- model.matrix(~ samples$cell_line + treated)
kept <- filterByExpr(counts, design)
counts <- counts[kept, ]
lengths <- lengths[kept, ]

# A gene's length changes with its isoforms, so it joins the library size in the offset.
lengths <- lengths / exp(rowMeans(log(lengths)))
sizes <- calcNormFactors(counts / lengths) * colSums(counts / lengths)
genes <- scaleOffset(DGEList(counts), log(sweep(lengths, 2, sizes, "*")))

genes <- estimateDisp(genes, design)
tests <- topTags(glmQLFTest(glmQLFit(genes, design)), n = Inf)$table
write.table(cbind(gene = rownames(tests), tests), "example/airway/edger.tsv",
            sep = "\t", quote = FALSE, row.names = FALSE)
cat(nrow(tests), "genes tested,", sum(tests$FDR < 0.05), "at an FDR of 5%\n")
print(head(tests), digits = 3)
